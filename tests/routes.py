"""The route table."""

from ennui.api.app import ROUTERS

PUBLIC = {"/recommend", "/feedback", "/click/{token}", "/view/{token}", "/ennui.js", "/healthz", "/readyz"}


def is_page(route):
    """The dashboard's and the reference's own files, which hold no data."""
    return route.endpoint.__module__ in {"ennui.api.dashboard", "ennui.api.pages"}


def admin_routes():
    return [route for router in ROUTERS for route in router.routes if route.path not in PUBLIC and not is_page(route)]
