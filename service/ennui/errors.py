"""Errors whose message is written for the user. The API and the CLI each have one handler for them."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class EnnuiError(Exception):
    status = 500


class InvalidError(EnnuiError):
    status = 422


class UnauthorizedError(EnnuiError):
    status = 401


class ForbiddenError(EnnuiError):
    """The key is good, and its role may not do this."""

    status = 403


class NotFoundError(EnnuiError):
    status = 404


class ChangedError(EnnuiError):
    """What `If-Match` named has been changed since it was read."""

    status = 412


class TooLargeError(EnnuiError):
    status = 413


class ReaderError(EnnuiError):
    """An import failed through no known fault of its file."""

    @classmethod
    def because(cls, cause: str) -> Self:
        return cls(f"Ennui's reader failed, and the file may well be sound: {cause}")


class UnavailableError(EnnuiError):
    """Nothing was acknowledged, and the same call is safe to make again."""

    status = 503


class StoreUnavailableError(UnavailableError):
    """Its message may hold Redis's address and Redis's own words, so only an admin is shown it."""


@contextmanager
def blaming_the_reader() -> Iterator[None]:
    """Around an import. The traceback goes to standard error, which for an upload is the service's log."""
    try:
        yield
    except (EnnuiError, BrokenPipeError):
        raise
    except Exception as error:
        traceback.print_exc()
        raise ReaderError.because(repr(error)[:300]) from error
