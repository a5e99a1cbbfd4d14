import asyncio

import pytest

from runtime.tools.mcp import close_mcp_servers


@pytest.fixture(autouse=True, scope="module")
def _close_servers():
    yield
    asyncio.run(close_mcp_servers())
