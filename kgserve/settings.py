"""What an operator may choose. Each field is also the environment variable `KGSERVE_<FIELD>`."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from kgserve.errors import InvalidInput, describe_invalid
from kgserve.limits import FileLimits


class Limits(FileLimits):
    """The limits that an operator may move; `GET /info` reports them."""

    max_json_bytes: PositiveInt = 32 * 2**20
    max_queued_jobs: PositiveInt = 1000
    max_tenant_jobs: PositiveInt = 100
    max_tenant_requests: PositiveInt = 512
    max_tenant_bytes: PositiveInt | None = None
    max_answer_seconds: PositiveFloat = 600
    short_job_seconds: PositiveFloat = 600
    long_job_seconds: PositiveFloat = 24 * 3600
    keep_snapshots: PositiveInt = 10
    keep_replaced_seconds: PositiveFloat = 600
    keep_jobs_seconds: PositiveFloat = 7 * 24 * 3600


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="KGSERVE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    data: str = "kgserve-data"
    redis: SecretStr | None = None
    device: str = "auto"
    metrics_port: int | None = Field(default=None, ge=1, le=65535)

    api_keys: SecretStr | None = None
    operator: str | None = None
    allowed_hosts: str = ""
    allowed_origins: str = ""

    cache_bytes: PositiveInt = 4 * 2**30
    memory_bytes: PositiveInt | None = None
    drain_seconds: NonNegativeFloat = 20
    log_level: Literal["debug", "info", "warning", "error"] = "info"


def load_settings(**options: Any) -> Settings:
    """Settings from the environment, overridden by those `options` that are not None."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(f"Bad setting. {describe_invalid(error)}") from None


def split_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
