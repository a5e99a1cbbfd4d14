"""Where calls are sent."""

from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from levers.core.composition import Slug
from levers.core.validation import Schema

ProviderKind = Literal["anthropic", "openai", "openai-compatible", "simulator"]
PROVIDER_KINDS: tuple[ProviderKind, ...] = get_args(ProviderKind)
_OFFICIAL_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_OFFICIAL_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
        raise ValueError("must be an address that starts with http:// or https://")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("must hold no credentials, query or fragment")
    return url.rstrip("/")


def _check_variable(name: str) -> str:
    # The value is left out of the message: a key pasted here by mistake must not reach a log.
    if name and not (name.isascii() and name.isidentifier()):
        raise ValueError("must be the name of an environment variable, not the key itself")
    return name


class ProviderConfig(Schema):
    name: Slug
    kind: ProviderKind
    base_url: Annotated[str, AfterValidator(_check_url)] = Field(
        default="", max_length=500, validate_default=True
    )
    api_key_env: Annotated[str, AfterValidator(_check_variable)] = Field(default="", max_length=100)

    @field_validator("base_url")
    @classmethod
    def _require_url(cls, url: str, info: ValidationInfo) -> str:
        if not url and info.data.get("kind") == "openai-compatible":
            raise ValueError("an openai-compatible provider needs one")
        return url

    @property
    def api_root(self) -> str:
        """The address that stands for `/v1`. Each SDK has its own habit for a base URL."""
        url = self.base_url or _OFFICIAL_URLS.get(self.kind, "")
        needs_version = self.kind == "anthropic" or not urlsplit(url).path
        return url.removesuffix("/v1") + "/v1" if needs_version else url

    @property
    def key_variable(self) -> str:
        """The official key is a default for the official address only, never for another."""
        return self.api_key_env or ("" if self.base_url else _OFFICIAL_KEYS.get(self.kind, ""))
