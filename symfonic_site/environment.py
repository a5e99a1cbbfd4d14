"""The `LEVERS_*` environment variables."""

from pathlib import Path
from typing import Annotated, Literal

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path
from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LEVERS_", env_ignore_empty=True)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: user_data_path("symfonic-levers")
    )
    database_url: str = ""
    broker_url: str = ""
    ledger_days: int = Field(default=30, ge=1)  # As long as OpenAI keeps a stored response.
    secret_key: str = ""
    metrics_token: str = ""
    log_format: Literal["text", "json"] = "text"
    allowed_hosts: str = ""
    alert_urls: str = ""
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = ""
    oidc_name: str = ""
    https: bool = False
    proxies: int | None = Field(default=None, ge=0)
    debug: bool = False
    demo: bool = False


def read_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        problems = (f"LEVERS_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise ImproperlyConfigured("; ".join(problems)) from None
