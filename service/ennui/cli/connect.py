"""How a command reaches the running service."""

from ennui.client import Client
from ennui.settings import Settings
from ennui.store.admin_key import find_admin_key


def connect() -> Client:
    settings = Settings()
    # Long enough to ride out a restart, and short enough to tell soon that nothing is running.
    return Client(settings.url, find_admin_key(settings), retry_seconds=5)
