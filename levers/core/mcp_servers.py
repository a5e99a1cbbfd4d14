"""Where the runtime's tools come from."""

from typing import Self

from pydantic import model_validator

from levers.core.fields import Prose, Slug, Url, Variable
from levers.core.validation import Schema


class McpServerConfig(Schema):
    name: Slug
    # Over standard input and output. No shell is involved.
    command: tuple[Prose, ...] = ()
    cwd: Prose | None = None
    pass_env: tuple[Variable, ...] = ()  # The server sees no other secret of ours.
    # Over Streamable HTTP.
    url: Url = ""
    token_env: Variable = ""

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a `command` or a `url`")
        if self.url and (self.cwd or self.pass_env):
            raise ValueError("`cwd` and `pass_env` go with a `command`, not a `url`")
        if self.command and self.token_env:
            raise ValueError("`token_env` goes with a `url`; give a command `pass_env` instead")
        return self
