"""Where calls are sent."""

from collections.abc import Mapping
from typing import Literal, Self, TypeVar, get_args
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator

from levers.core.fields import Slug, Url, Variable
from levers.core.validation import Schema

ProviderKind = Literal["anthropic", "openai", "openai-compatible", "simulator"]
PROVIDER_KINDS: tuple[ProviderKind, ...] = get_args(ProviderKind)
_OFFICIAL_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_OFFICIAL_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
Target = TypeVar("Target")


def by_longest_prefix(routes: Mapping[str, Target], model: str) -> Target | None:
    prefixes = [prefix for prefix in routes if model.startswith(prefix)]
    return routes[max(prefixes, key=len)] if prefixes else None


class ProviderConfig(Schema):
    name: Slug
    kind: ProviderKind
    base_url: Url = Field(default="", validate_default=True)
    api_key_env: Variable = ""
    _stored_key: str = PrivateAttr("")  # No field, so that no file, reply or log can show it.

    @field_validator("base_url")
    @classmethod
    def _require_url(cls, url: str, info: ValidationInfo) -> str:
        if not url and info.data.get("kind") == "openai-compatible":
            raise ValueError("an openai-compatible provider needs one")
        return url.rstrip("/")

    def with_key(self, key: str) -> Self:
        keyed = self.model_copy()
        keyed._stored_key = key
        return keyed

    @property
    def stored_key(self) -> str:
        return self._stored_key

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
