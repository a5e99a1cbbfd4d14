import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from runtime.providers.base import Prompt
from runtime.providers.simulated import SimulatorProvider
from runtime.simulator import Say
from tests.runtime.providers.kit import HELLO, ask, chat_model

FRESH_PROCESS = """
import asyncio, os, signal, sys, threading
import runtime.providers.configured, runtime.providers.router
from tests.runtime.providers.kit import ask, chat_model

assert not {"anthropic", "openai", "django"} & set(sys.modules)
importers = set()
sys.addaudithook(
    lambda event, args: event == "import"
    and args[0].startswith("openai")
    and importers.add(threading.current_thread().name)
)
call = lambda: ask(chat_model("chat", None, base_url=sys.argv[1]))
call(), call()
assert "anthropic" not in sys.modules
assert importers and "MainThread" not in importers, importers
if os.fork() == 0:
    signal.alarm(30)
    call()
    os._exit(0)
assert os.wait()[1] == 0
call()
"""


def test_a_process_imports_late_forks_and_exits_quietly(served, simulator):
    command = [sys.executable, "-c", FRESH_PROCESS, served.url]
    root = Path(__file__).parents[3]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr, len(simulator.received)) == (0, "", 4)


def test_threads_with_their_own_loops_share_a_model(wire, served):
    model = chat_model(wire, None, base_url=served.url)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: ask(model).content, range(12)))
    assert replies == ["This is a simulated answer, given without a tool."] * 12


class Endless(httpx2.AsyncByteStream):
    def __init__(self):
        self.closed = threading.Event()

    async def __aiter__(self):
        delta = b'{"type":"content_block_delta","index":0,"delta":{"text":"Hi"}}'
        chunk = b'{"type":"response.output_text.delta","delta":"Hi",'
        yield b'data: %b\n\ndata: %b"choices":[{"delta":{"content":"Hi"}}]}\n\n' % (delta, chunk)
        await asyncio.Event().wait()

    async def aclose(self):
        self.closed.set()


@pytest.mark.parametrize("ending", [asyncio.CancelledError, httpx2.ReadError])
def test_leaving_closes_the_call(wire, ending):
    stream, headers = Endless(), {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, stream=stream))

    async def on_text(text):
        if ending is not asyncio.CancelledError:
            raise ending("The listener's own error")
        asyncio.current_task().cancel()

    with pytest.raises(ending):
        asyncio.run(chat_model(wire, transport).generate(Prompt([HELLO]), on_text))
    assert stream.closed.wait(10)


def test_the_simulators_pauses_are_kept(model, simulator):
    simulator.script(Say("Slow", pause=3600))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(model.ainvoke("Hello"), 0.05))


def test_cookies_are_not_kept():
    cookies = []

    def answer(request):
        cookies.append(request.headers.get("cookie"))
        headers = {"content-type": "text/event-stream", "set-cookie": "tenant=a"}
        return httpx2.Response(200, headers=headers, text="data: [DONE]\n\n")

    model = chat_model("chat", httpx2.MockTransport(answer))
    ask(model), ask(model)
    assert cookies == [None, None]


def test_simulator_providers_share_one_simulator_unless_given_one(simulator):
    assert SimulatorProvider().simulator is SimulatorProvider(name="other").simulator
    assert SimulatorProvider(simulator).simulator is simulator
