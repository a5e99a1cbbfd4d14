"""Input past each limit is refused by a real process that has too little memory to take it in."""

import io
import json
import resource
import subprocess
import sys
import zipfile

import psutil
import pytest

from benchmarks.installation import MANAGE, Installation
from tests import shop
from tests.mutations import nested

MB = 1024 * 1024
CAP = 700 * MB


def cap_memory(pid=0, most=CAP):
    resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))


def repeated(item, times):
    return b"[" + (item + b",") * times + item + b"]"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("limits"))
    installation.apply(tenants=[{"slug": "shop", "default_provider": "simulator"}])
    return installation


@pytest.fixture(scope="module")
def capped(installed):
    """A client that is signed in to a server with little memory, and has a gateway key."""
    key = installed.run("key", "shop").strip()
    with installed.serving() as server:
        client = server.sign_in()
        client.headers.update({"x-api-key": key, "anthropic-version": "2023-06-01"})
        supervisor = psutil.Process(server.process.pid)
        for process in [supervisor, *supervisor.children(recursive=True)]:
            cap_memory(process.pid)
        yield client
        assert "MemoryError" not in server.log.read_text()


def request_with(messages=b"[]", tools=b"[]", choice=b"null"):
    fields = b'{"model": "m", "messages": %b, "input": %b, "tools": %b, "tool_choice": %b}'
    return fields % (messages, b'""', tools, choice)


def tiny_blocks():
    return request_with(b'[{"role": "user", "content": %b}]' % repeated(b"{}", 40_000_000))


@pytest.mark.parametrize(
    ("wire", "make", "cause"),
    [
        ("messages", tiny_blocks, "limit of 4,000,000 values"),
        ("chat", lambda: request_with(repeated(b'{"role":""}', 9_000_000)), "4,000,000 values"),
        ("responses", lambda: request_with(tools=repeated(b"{}", 1_900_000)), "100,000 tools"),
        ("chat", lambda: request_with(choice=json.dumps(nested(600)).encode()), "100 levels"),
        ("chat", lambda: request_with(tools=b"[" * 3_000_000), "nested too deeply"),
        ("chat", lambda: b'{"model": "%b"}' % (rb"\\\ud83d" * 12_000_000), "Not valid JSON"),
    ],
)
def test_the_gateway_refuses_a_request_past_a_limit(capped, wire, make, cause):
    answer = capped.post(shop.PATHS[wire], content=make())
    assert answer.status_code == 400
    assert cause in answer.json()["error"]["message"]


def keywords(tools, each):
    return {"tool_trigger_keywords": {f"t{n}": ["word"] * each for n in range(tools)}}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: {"model": {"model_name": "m", "thinking": nested(600)}}, "100 levels"),
        (lambda: {"routes": [[]] * 2_000_000}, "limit of 1,000,000 values"),
        (lambda: keywords(10_001, 1), "limit of 10,000 entries"),
        (lambda: keywords(1, 10_001), "limit of 10,000 keywords"),
        (lambda: keywords(21, 10_000), "limit of 200,000 keywords"),
    ],
)
def test_the_api_refuses_a_composition_past_a_limit(capped, make, cause):
    answer = capped.put("/api/v1/tenants/shop", json={"slug": "shop"} | make())
    assert (answer.status_code, cause in answer.text) == (422, True), answer.text[:500]


def test_the_api_refuses_a_long_body(capped):
    answer = capped.put("/api/v1/tenants/shop", json={"slug": "shop", "name": "x" * 21 * MB})
    assert answer.status_code == 400


def packed(piece, times):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        for _ in range(times):
            part.write(piece)
    return file.getvalue()


@pytest.mark.parametrize(
    ("path", "field", "make", "cause"),
    [
        ("keywords/file", "file", lambda: packed(bytes(MB), 750), "50,000,000 bytes unpacked"),
        ("keywords/file", "file", lambda: packed(b"<row></row>" * 1000, 4000), "200,000 rows"),
        ("keywords/file", "file", lambda: bytes(10 * MB), "The limit is 9.5"),
        ("imports", "tools", lambda: bytes(21 * MB), "The limit is 20.0"),
        ("imports", "tools", lambda: repeated(b"{}", 6_900_000), "4,000,000 values"),
        ("imports", "tools", lambda: b"[" * MB, "nested too deeply"),
        (
            "imports",
            "tools",
            lambda: json.dumps([{"name": f"t{n}"} for n in range(10_001)]).encode(),
            "limit of 10,000 tools",
        ),
    ],
)
def test_an_upload_past_a_limit_is_refused(capped, path, field, make, cause):
    files = {"conversations": b"{}", field: make()}
    answer = capped.post(f"/api/v1/tenants/shop/{path}", files=files)
    assert (answer.status_code, cause in answer.text) == (422, True), answer.text[:500]


def run_capped(program, *arguments, most=CAP, env=None):
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        capture_output=True,
        text=True,
        cwd=MANAGE.parent,
        env=env,
        preexec_fn=lambda: cap_memory(0, most),
    )
    assert done.returncode == 0, done.stderr[-1000:]
    return done.stdout


def aliased(first):
    levels = [b"l%d: &l%d %b\n" % (n + 1, n + 1, repeated(b"*l%d " % n, 9)) for n in range(9)]
    return b"l0: &l0 %b\n" % first + b"".join(levels)


_FILES = [
    ("apply", lambda: aliased(b"word"), 0, "limit of 2,000,000 values"),
    ("apply", lambda: b"[" * 900, 0, "nested more than 100 levels"),
    ("apply", bytes, 2000 * MB, "limit of 50,000,000 bytes"),
    ("import shop", lambda: b'{"text": "', 400 * MB, "line 1: It is past the limit of 134,217,728"),
    ("import shop", lambda: b"[\n", 2000 * MB, "limit of 209,715,200 bytes"),
    ("import shop", lambda: repeated(b"1", 30_000_000), 0, "limit of 20,000,000 values"),
    ("import shop", lambda: b"x\n" * 20_000_000, 0, "limit of 100,000 bad lines"),
]
# One process for all, since starting takes longer than refusing does.
_COMMANDS = """
import json, sys
from django.core.management import CommandError, call_command
from symfonic_site.embedding import open_installation

open_installation()
for arguments in json.loads(sys.argv[1]):
    try:
        call_command(*arguments, stderr=sys.stdout)
    except CommandError as error:
        print(error, end="\\f")
"""


def test_the_commands_refuse_files_past_a_limit(installed, tmp_path):
    commands = []
    for number, (command, start, size, _) in enumerate(_FILES):
        with (tmp_path / str(number)).open("wb") as file:
            file.write(start())
            file.truncate(size or None)  # The rest is a hole, which takes no room on the disk.
        commands.append([*command.split(), file.name])
    done = run_capped(_COMMANDS, json.dumps(commands), env=installed.environment)
    for (*_, cause), refusal in zip(_FILES, done.split("\f")[:-1], strict=True):
        assert cause in refusal


_ENDLESS = """
from levers.core.composition import Composition
from levers.core.conversation import Exchange
from levers.core.decision import Situation, decide
from levers.core.rules import Rules
from levers.core.wire import CHAT, Reply
from levers.core.wire.stream import StreamReader

piece, reply = b"x" * 65536, Reply()
reader = StreamReader(CHAT, reply)
passed = sum(len(reader.feed(piece)) for _ in range(3500)) + len(reader.feed(b"\\n\\n"))
assert passed == 3500 * len(piece) + 2 and reply.partly_unread

event = b'data: {"choices": [{"delta": {"content": "%b", "tool_calls": [%b]}}]}\\n\\n'
for n in range(3500):
    reader.feed(event % (piece, b'{"index": %d, "id": "%b"}' % (n, piece)))
reader.feed(b'data: {"usage": {"completion_tokens": 7}}\\n\\n')
assert reply.usage.output == 7

rules = Rules(Composition(slug="a", scope={"keywords": [f"word{n}" for n in range(5000)]}))
in_scope = 0
for n in range(150):
    tools = b'[{"name": "tool%d", "description": "%b"}]' % (n, piece * 14)
    request = CHAT.read_request(b'{"model": "m", "messages": [], "tools": %b}' % tools)
    situation = Situation(f"use tool{n}", (Exchange("Hello"),))
    in_scope += decide(rules, situation, request.tools.toolset).in_scope
print(in_scope)
"""


def test_an_endless_event_an_endless_reply_and_ever_new_tools_take_bounded_memory():
    assert run_capped(_ENDLESS, most=200 * MB).split() == ["150"]
