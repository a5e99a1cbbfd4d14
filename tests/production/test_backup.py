"""The steps of docs/backup.md, on a server that is taking calls."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from zipfile import ZipFile

import httpx2
import psutil
import psycopg
import pytest

from benchmarks.installation import Installation
from runtime.simulator import Simulator, SimulatorApp
from tests import shop
from tests.end_to_end.waiting import eventually
from tests.production.documented import run_example
from tests.runtime.tools.test_mcp import serving


@pytest.fixture
def provider():
    simulator = Simulator(keep_requests=True)
    app = SimulatorApp(simulator)

    async def without_lifespan(scope, receive, send):
        if scope["type"] == "http":
            await app(scope, receive, send)

    with serving(without_lifespan) as port:
        simulator.url = f"http://127.0.0.1:{port}"
        yield simulator


def empty(url):
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def set_up(operator, provider):
    """A tenant whose provider has a stored key. Returns a gateway key."""
    own = {"name": "own", "kind": "openai", "base_url": provider.url}
    operator.put("/api/v1/providers", json=own).raise_for_status()
    operator.put("/api/v1/providers/own/key", json={"api_key": "sk-stored"}).raise_for_status()
    tenant = {"slug": "shop", "default_provider": "own"}
    operator.post("/api/v1/tenants", json=tenant).raise_for_status()
    return operator.post("/api/v1/keys", json={"tenants": ["shop"]}).json()["key"]


def call(client, key, **more):
    body = shop.body("responses", "hi") | more
    return client.post("/v1/responses", json=body, headers={"x-api-key": key}).raise_for_status()


@contextmanager
def calls_arriving(server, key):
    """Yields the replies so far."""
    done = threading.Event()

    def keep_calling():
        while not done.wait(0.1):
            replies.append(call(client, key))

    client = httpx2.Client(base_url=server.url, trust_env=False, timeout=30)
    with client, ThreadPoolExecutor(1) as pool:
        replies = [call(client, key) for _ in range(5)]
        calling = pool.submit(keep_calling)
        try:
            yield replies
        finally:
            done.set()
        calling.result()


@contextmanager
def writer_paused(server):
    children = psutil.Process(server.process.pid).children()
    [writer] = [child for child in children if "writer" in child.cmdline()]
    writer.suspend()
    try:
        yield
    finally:
        writer.resume()


def back_up_while_serving(installation, provider, meanwhile=nullcontext):
    """Returns the password, a gateway key, and the replies that came before the backup."""
    with installation.serving() as server:
        key = set_up(server.sign_in(), provider)
        with meanwhile(server), calls_arriving(server, key) as replies:
            earlier = list(replies)
            made = run_example(installation, "backup.md", "backup levers.zip")
    assert made.returncode == 0, made.stderr
    assert len(replies) > len(earlier)
    return server.password, key, earlier


def check_restoring(installation, provider, password, key, earlier):
    restoring = run_example(installation, "backup.md", "restore levers.zip")
    assert restoring.returncode == 0, restoring.stderr
    installation.environment["LEVERS_DATA_DIR"] = str(installation.folder / "restored")
    with installation.serving() as server:
        operator = server.sign_in(password)
        sequel = call(operator, key, previous_response_id=earlier[0].json()["id"])
        assert provider.received[-1].headers["authorization"] == "Bearer sk-stored"
        turns = [reply.headers["x-levers-turn"] for reply in (*earlier, sequel)]

        def every_call_is_stored_once():
            listed = operator.get("/api/v1/turns?limit=500").json()
            stored = {turn["id"]: turn["conversation_id"] for turn in listed}
            assert set(turns) <= stored.keys()
            assert operator.get("/api/v1/tenants/shop/report").json()["calls"] == len(stored)
            return stored

        conversations = eventually(every_call_is_stored_once)
    assert conversations[turns[-1]] == conversations[turns[0]]  # Only the ledger links the two.


def test_sqlite_while_the_writer_is_writing(tmp_path, provider):
    installation = Installation(tmp_path)
    check_restoring(installation, provider, *back_up_while_serving(installation, provider))


def test_postgresql_with_calls_still_in_the_outbox(tmp_path, provider, postgres_url):
    installation = Installation(tmp_path, {"LEVERS_DATABASE_URL": postgres_url})
    before = back_up_while_serving(installation, provider, writer_paused)
    refused = run_example(installation, "backup.md", "restore levers.zip")
    assert (refused.returncode, "already has tables" in refused.stderr) == (1, True)

    # A dump that fails near its end must leave the database empty, for the next try.
    empty(postgres_url)
    with ZipFile(tmp_path / "levers.zip") as whole, ZipFile(tmp_path / "cut.zip", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: -300 if name == "levers.pgdump" else None])
    installation.environment["LEVERS_DATA_DIR"] = str(tmp_path / "restored")
    failed = installation.attempt("restore", tmp_path / "cut.zip")
    assert (failed.returncode, "pg_restore: error" in failed.stderr) == (1, True)

    check_restoring(installation, provider, *before)
