"""How a command reaches the running service."""

from ennui.client import Client
from ennui.settings import Settings


def connect() -> Client:
    settings = Settings()
    # Long enough to ride out a restart, and short enough to tell soon that nothing is running.
    return Client(settings.url, settings.admin_key or _stored_key(settings), retry_seconds=5)


def require_service() -> None:
    """Fails at once where `connect` would keep trying, and perhaps start the embedded store to find the key."""
    with Client(Settings().url) as client:
        client.call("GET", "/healthz", object, retry=False, public=True)


def _stored_key(settings: Settings) -> str:
    from ennui.store.admin_key import find_admin_key  # Slow to load.

    return find_admin_key(settings)
