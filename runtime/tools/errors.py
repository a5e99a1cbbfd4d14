"""What goes wrong with a source of tools."""


class McpServerError(Exception):
    """A server cannot be used. The message names it and the cause, and holds no secret."""

    def __init__(self, server: str, cause: str) -> None:
        super().__init__(server, cause)
        self.server, self.cause = server, cause

    def __str__(self) -> str:
        return f"MCP server {self.server!r} {self.cause}"
