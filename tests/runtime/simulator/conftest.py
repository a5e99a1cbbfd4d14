import json
import socket
import threading
from types import SimpleNamespace

import anthropic
import httpx2
import openai
import pytest
import uvicorn

from runtime.simulator import Simulator, SimulatorApp


@pytest.fixture
def clock():
    return SimpleNamespace(now=1_000_000.0)


@pytest.fixture
def simulator(clock):
    return Simulator(clock=lambda: clock.now, keep_requests=True)


@pytest.fixture
def post(simulator):
    """Send a body; the reply gains `json` and `message` (the error's text) unless it streams."""

    def send(path, body, headers=None):
        reply = simulator.respond("POST", path, headers or {}, json.dumps(body).encode())
        if reply.headers["content-type"] == "application/json" and not reply.drops:
            reply.json = json.loads(reply.chunks[0])
            reply.message = (reply.json.get("error") or {}).get("message", "")
        return reply

    return send


@pytest.fixture
def messages(post):
    def send(*, betas="", version="2023-06-01", path="/v1/messages", **fields):
        body = {
            "model": "claude-sonnet-4-6",
            "max_tokens": 2000,
            "messages": [{"role": "user", "content": "Hello"}],
        }
        return post(path, body | fields, {"anthropic-version": version, "anthropic-beta": betas})

    return send


@pytest.fixture
def chat(post):
    body = {"model": "gpt-5.4", "messages": [{"role": "user", "content": "Hello"}]}
    return lambda **fields: post("/v1/chat/completions", body | fields)


@pytest.fixture
def responses(post):
    body = {"model": "gpt-6-luna", "input": "Hello"}
    return lambda **fields: post("/v1/responses", body | fields)


@pytest.fixture
def http_client(simulator):
    def handle(request):
        reply = simulator.respond(
            request.method, request.url.path, dict(request.headers), request.read()
        )
        return httpx2.Response(reply.status, headers=reply.headers, content=iter(reply.chunks))

    return httpx2.Client(transport=httpx2.MockTransport(handle))


@pytest.fixture
def client_options(http_client):
    # Strict validation holds each reply and event against the SDK's own types.
    return {
        "api_key": "unused",
        "http_client": http_client,
        "max_retries": 0,
        "_strict_response_validation": True,
    }


@pytest.fixture
def claude(client_options):
    return anthropic.Anthropic(base_url="http://127.0.0.1", **client_options)


@pytest.fixture
def gpt(client_options):
    return openai.OpenAI(base_url="http://127.0.0.1/v1", **client_options)


@pytest.fixture
def served(simulator):
    app = SimulatorApp(simulator)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield SimpleNamespace(app=app, url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.should_exit = True
        thread.join()
