"""When servers are started, asked and stopped."""

import asyncio
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from levers.core.mcp_servers import McpServerConfig
from runtime.background import submit
from runtime.tools import mcp, mcp_connection
from runtime.tools.mcp import McpServerError, mcp_tools
from tests.runtime.tools.helpers import HERE, ROOT, eventually, run, tools_of


class Older:
    def __init__(self, folder):
        self.file = folder / "mode"
        self.become("ok")
        command = (sys.executable, "-S", str(HERE / "older_server.py"), str(self.file))
        self.config = McpServerConfig(name="older", command=command)

    def become(self, mode):
        draft = self.file.with_name("draft")
        draft.write_text(mode)
        draft.replace(self.file)

    def names(self):
        with suppress(McpServerError):
            return list(tools_of(self.config))

    @property
    def pids(self):
        return [int(pid) for pid in self.file.with_name("starts").read_text().split()]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def older(tmp_path):
    server = Older(tmp_path)
    yield server
    server.become("exit")


def test_every_page_is_listed_with_a_schema_that_providers_accept(older):
    tools = tools_of(older.config)
    assert list(tools) == ["ok_1", "ok_2", "ok_3"]
    assert tools["ok_1"].parameters == {"type": "object", "properties": {}}


def test_turns_that_start_together_share_one_child(older):
    async def turns():
        return await asyncio.gather(*(mcp_tools(older.config.model_copy()) for _ in range(10)))

    assert [len(tools) for tools in submit(turns()).result()] == [3] * 10
    assert len(older.pids) == 1


def test_a_cancelled_turn_does_not_spoil_the_start_for_the_next(older):
    older.become("hang")
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(mcp_tools(older.config), 0.05))
    older.become("ok")
    assert older.names() == ["ok_1", "ok_2", "ok_3"]
    assert len(older.pids) == 1


@pytest.mark.parametrize(("seconds", "first"), [(30, "ok_1"), (0, "new_1")])
def test_the_list_is_reused_for_a_while(older, monkeypatch, seconds, first):
    monkeypatch.setattr(mcp, "LIST_SECONDS", seconds)
    older.names()
    older.become("new")
    assert (older.names()[0], len(older.pids)) == (first, 1)


def test_a_busy_server_is_served_from_its_last_list(older, monkeypatch):
    monkeypatch.setattr(mcp, "LIST_SECONDS", 0)
    monkeypatch.setattr(mcp, "PATIENCE_SECONDS", 0.01)
    older.names()
    older.become("hang")
    assert older.names() == ["ok_1", "ok_2", "ok_3"]


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ("exit", "exited before it answered"),
        ("endless", "lists more than 100 pages"),
        ("invalid", r"gave an answer that is not valid MCP: tools\[0\].inputSchema.type"),
    ],
)
def test_a_failure_is_named_and_remembered(older, mode, cause):
    older.become(mode)
    for _ in range(2):
        with pytest.raises(McpServerError, match=f"MCP server 'older' {cause}"):
            tools_of(older.config)
    [pid] = older.pids
    eventually(lambda: is_gone(pid))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": ("no-such-program", "--key=secret")}, "directory: 'no-such-program'$"),
        ({"cwd": "no-such-folder"}, "could not be started: .*'no-such-folder'"),
        ({"pass_env": ("UNSET_TOKEN",)}, "environment variable UNSET_TOKEN, which is not set"),
    ],
)
def test_a_child_that_cannot_start_says_why(older, settings, cause):
    with pytest.raises(McpServerError, match=cause):
        tools_of(older.config.model_copy(update=settings))


def test_only_the_first_turn_waits_out_a_server_that_hangs(older, monkeypatch):
    monkeypatch.setattr(mcp, "RETRY_SECONDS", 0)
    monkeypatch.setattr(mcp, "PATIENCE_SECONDS", 0.01)
    older.become("hang")
    for seconds in (0.1, 30):  # The second turn gets the first one's error, while a retry goes on.
        monkeypatch.setattr(mcp_connection, "CONNECT_SECONDS", seconds)
        with pytest.raises(McpServerError, match=r"did not answer within 0\.1 seconds"):
            tools_of(older.config)
    older.become("ok")
    eventually(older.names)


def test_a_child_that_died_between_calls_costs_no_call(older):
    tool = tools_of(older.config)["ok_1"]
    psutil.Process(older.pids[0]).kill()
    eventually(lambda: not psutil.pid_exists(older.pids[0]))
    submit(asyncio.sleep(0.05)).result()  # The loop has yet to read the end of the pipe.
    assert run(tool) == (str(older.pids[1]), False)


def test_an_idle_child_is_stopped_and_started_again_on_demand(older, monkeypatch):
    monkeypatch.setattr(mcp_connection, "IDLE_SECONDS", 0.1)
    tool = tools_of(older.config)["ok_1"]
    eventually(lambda: is_gone(older.pids[0]))
    assert run(tool) == (str(older.pids[1]), False)


def test_a_long_call_is_not_idleness(older, monkeypatch):
    monkeypatch.setattr(mcp_connection, "IDLE_SECONDS", 0.1)
    tool = tools_of(older.config)["ok_1"]
    older.become("hang")
    assert "no result within" in run(tool, timeout=0.3).content


def test_closing_in_the_middle_of_a_refresh_starts_no_other_child(older, monkeypatch):
    monkeypatch.setattr(mcp, "LIST_SECONDS", 0)
    monkeypatch.setattr(mcp, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.2)
    older.names()
    older.become("hang")
    older.names()
    asyncio.run(mcp.close_mcp_servers())
    assert [is_gone(pid) for pid in older.pids] == [True]


def test_each_process_has_its_own_child_and_none_outlives_it(older):
    older.become("stubborn")
    script = f"""
import os, sys
import mcp.client.stdio
from tests.runtime.tools.helpers import McpServerConfig, run, tools_of
mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT = 0.05
tool = tools_of(McpServerConfig(**{older.config.model_dump()!r}))["stubborn_1"]
if os.fork():
    os.wait()
print(run(tool).content)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, timeout=30)
    assert [int(pid) for pid in output.split()] == older.pids[::-1]
    assert [is_gone(pid) for pid in older.pids] == [True, True]


def test_importing_loads_neither_the_sdk_nor_django():
    script = """
import sys
import runtime.demo.tool_server, runtime.tools.execution, runtime.tools.functions, runtime.tools.mcp
print({"mcp", "django"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b"set()"
