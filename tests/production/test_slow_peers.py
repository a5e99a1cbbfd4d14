import errno
import json
import socket
import threading
from contextlib import ExitStack, suppress

import httpx2
import psutil

from benchmarks.books import BALANCED, audit
from benchmarks.load import Load
from runtime.gateway.admission import CALL_BYTES, TENANT_BYTES
from tests.end_to_end.waiting import until
from tests.production.traffic import assert_books_balance, load_on, more_calls

MB = 2**20


def chat(text="hi", **fields):
    body = {"model": "gpt-5.4", "messages": [{"role": "user", "content": text}]}
    return json.dumps(body | fields).encode()


def tenant_with_own_provider(cluster):
    """Its key, and the socket on which its provider listens."""
    listener = cluster.enter_context(socket.create_server(("127.0.0.1", 0), backlog=2048))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    provider = {"name": "own", "kind": "openai-compatible", "base_url": address}
    cluster["a"].apply(providers=[provider], tenants=[{"slug": "odd", "default_provider": "own"}])
    return cluster["a"].run("key", "odd").strip(), listener


def is_refused(server):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int(server.port))) == errno.ECONNREFUSED


def memory(server):
    return psutil.Process(server.process.pid).memory_info().rss


def test_sigterm_lets_every_open_stream_finish(cluster):
    key, server = cluster.add_tenant(), cluster.serve("a", "--workers", "2")
    with Load([server.url], key, streams=20, chunk_seconds=0.06, others=0) as load:
        until(lambda: load.open_streams == 20)
        done_before = len(load.completed)
        server.process.terminate()
        until(lambda: is_refused(server))
        assert load.open_streams
        assert server.process.wait(60) == 0
    assert len(load.completed) >= done_before + 19  # One may have ended between those two lines.
    assert not {"ClientPayloadError", "status 200"} & load.failures.keys()
    assert audit(cluster["a"], load.completed) == BALANCED


def test_a_client_that_stops_reading_holds_back_its_provider_and_nobody_else(cluster):
    key, (odd_key, listener) = cluster.add_tenant(), tenant_with_own_provider(cluster)
    server, sent = cluster.serve("a", "--no-worker"), [0]
    event = (
        b"data: %b\n\n" % json.dumps({"choices": [{"delta": {"content": "x" * 60_000}}]}).encode()
    )

    def flood():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
            while sent[0] < 1000 * MB:
                connection.sendall(event)
                sent[0] += len(event)

    threading.Thread(target=flood, daemon=True).start()
    url, headers = f"{server.url}/v1/chat/completions", {"x-api-key": odd_key}
    with load_on(cluster, key) as load:
        more_calls(load)
        before = memory(server)
        with httpx2.stream("POST", url, content=chat(stream=True), headers=headers) as unread:
            more_calls(load, 100)
            assert unread.status_code == 200
            assert 0 < sent[0] < 64 * MB  # The sockets' own buffers.
            assert memory(server) < before + 64 * MB
    assert not load.failures
    interrupted = "SELECT count(*) FROM telemetry_call WHERE outcome = 'interrupted'"
    until(lambda: cluster["a"].sql(interrupted) == [(1,)])
    assert_books_balance(cluster, load)


def test_a_hung_provider_holds_bounded_memory_and_no_other_tenant(cluster):
    key, (odd_key, _) = cluster.add_tenant(), tenant_with_own_provider(cluster)
    server = cluster.serve("a", "--no-worker")
    body = chat(attachment="A" * 8 * MB)
    fitting = TENANT_BYTES // (len(body) + CALL_BYTES)
    head = b"POST /v1/chat/completions HTTP/1.1\r\nhost: x\r\nx-api-key: %b\r\n" % odd_key.encode()
    request = head + b"content-length: %d\r\n\r\n" % len(body) + body
    with load_on(cluster, key) as load:
        before = memory(server)
        with ExitStack() as hanging:
            for _ in range(fitting):
                address = ("127.0.0.1", int(server.port))
                hanging.enter_context(socket.create_connection(address)).sendall(request)
            url, headers = f"{server.url}/v1/chat/completions", {"x-api-key": odd_key}
            refusals = [httpx2.post(url, content=body, headers=headers) for _ in range(30)]
            assert {(r.status_code, r.headers["retry-after"]) for r in refusals} == {(429, "1")}
            more_calls(load)
            assert memory(server) < before + 3 * TENANT_BYTES
        until(lambda: memory(server) < before + TENANT_BYTES / 4)
    assert not load.failures
    assert_books_balance(cluster, load)
