"""Errors whose message is written for the user. The API and the CLI each have one handler for them."""


class EnnuiError(Exception):
    status = 500


class InvalidError(EnnuiError):
    status = 422


class UnauthorizedError(EnnuiError):
    status = 401


class NotFoundError(EnnuiError):
    status = 404


class ChangedError(EnnuiError):
    """What `If-Match` named has been changed since it was read."""

    status = 412


class TooLargeError(EnnuiError):
    status = 413


class UnavailableError(EnnuiError):
    """Nothing was acknowledged, and the same call is safe to make again."""

    status = 503


class StoreUnavailableError(UnavailableError):
    """Its message may hold Redis's address and Redis's own words, so only an admin is shown it."""
