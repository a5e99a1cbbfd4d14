"""The YAML file that `apply` reads and `export` writes."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, PlainValidator, model_validator

from levers.core.changes import Document
from levers.core.composition import Composition
from levers.core.fields import Slug
from levers.core.mcp_servers import McpServerConfig
from levers.core.providers import ProviderConfig
from levers.core.validation import CompositionError, Schema
from levers.core.yaml_size import check_yaml


class _Heading(BaseModel, coerce_numbers_to_str=True):
    slug: Slug
    extends: Slug | None = None
    version: int | None = None  # The live version that the entry was exported from.


@dataclass(frozen=True)
class TenantEntry:
    slug: str
    extends: str | None
    version: int | None
    settings: Document

    @classmethod
    def read(cls, data: object) -> "TenantEntry":
        """One that extends another can be checked only together with what it inherits."""
        given = data if isinstance(data, dict) else {}
        settings = {key: value for key, value in given.items() if key != "version"}
        if not settings.get("extends"):
            Composition.model_validate(settings if given else data)
        heading = _Heading.model_validate(given)
        return cls(heading.slug, heading.extends, heading.version, settings)


def _refuse_repeats(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{kind} {name!r} is listed {count} times")


class CompositionFile(Schema):
    providers: list[ProviderConfig] = []
    mcp_servers: list[McpServerConfig] = []
    tenants: list[Annotated[TenantEntry, PlainValidator(TenantEntry.read)]] = []

    @model_validator(mode="after")
    def _check_entries(self) -> Self:
        if not (self.providers or self.mcp_servers or self.tenants):
            raise ValueError("the file lists no `tenants`, `providers` or `mcp_servers`")
        _refuse_repeats("provider", (provider.name for provider in self.providers))
        _refuse_repeats("MCP server", (server.name for server in self.mcp_servers))
        _refuse_repeats("tenant", (tenant.slug for tenant in self.tenants))
        return self


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as text for the schema to type, so `no`, `off` and `007` can be keywords."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML would keep the last of two equal keys, and silently lose the first one's keywords.
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                line = key.start_mark.line + 1
                raise CompositionError(f"line {line}: the key {key.value!r} is repeated")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_file(content: bytes | str) -> CompositionFile:
    try:
        check_yaml(content)
        data = yaml.load(content, _Loader)
    except yaml.reader.ReaderError as error:
        problem = f"the file is not UTF-8 text: {error.reason} at position {error.position}"
        raise CompositionError(problem) from None
    except yaml.YAMLError as error:
        raise CompositionError(f"the file is not valid YAML: {error}") from None
    if isinstance(data, dict) and "slug" in data:
        raise CompositionError("slug: a tenant's settings go in a list under `tenants:`")
    return CompositionFile.parse({} if data is None else data)


def dump_file(
    composition: Composition,
    version: int,
    providers: Iterable[ProviderConfig],
    mcp_servers: Iterable[McpServerConfig] = (),
    overrides: Document | None = None,
) -> str:
    settings = overrides or composition.model_dump(mode="json", exclude_defaults=True)
    tenant = {"slug": composition.slug, "version": version} | settings
    shared = {
        key: [config.model_dump(mode="json", exclude_defaults=True) for config in configs]
        for key, configs in (("providers", providers), ("mcp_servers", mcp_servers))
    }
    document = {key: listed for key, listed in shared.items() if listed} | {"tenants": [tenant]}
    return yaml.safe_dump(
        document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )
