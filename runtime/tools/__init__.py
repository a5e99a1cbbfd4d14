"""The tools that the runtime runs: Python callables, and those of MCP servers."""
