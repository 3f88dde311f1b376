"""Settings, read from `ENNUI_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, IPvAnyNetwork, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ennui.errors import InvalidError


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ENNUI_", env_ignore_empty=True, hide_input_in_errors=True)

    redis_url: str | None = Field(default=None, repr=False)
    data_dir: Path = Field(default_factory=lambda: user_data_path("ennui"))
    admin_key: str | None = Field(default=None, repr=False)
    url: str = "http://127.0.0.1:8000"
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_split)] = ["*"]
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_split)] = []
    max_viewers: int = Field(default=1_000_000, ge=2)
    redis_patience_seconds: float = Field(default=0.18, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    def __init__(self, **values: object) -> None:
        try:
            super().__init__(**values)  # type: ignore[arg-type]
        except ValidationError as error:
            causes = (f"ENNUI_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
            raise InvalidError("; ".join(causes)) from None
