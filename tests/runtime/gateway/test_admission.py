import asyncio
from contextlib import ExitStack, closing

import pytest

from levers.snapshot import LiveKey
from runtime.gateway import admission, http
from runtime.gateway.admission import Rates, Room
from runtime.gateway.errors import GatewayError
from runtime.ledger.file_store import FileStore

MB = 2**20
KEY = LiveKey("digest", 3, {})


def run(work):
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(work)


def test_processes_share_a_keys_rate_until_the_minute_ends(tmp_path):
    with closing(FileStore(tmp_path / "l.db")) as store:
        one, other = Rates(store), Rates(store)
        for rates in (one, one, other):
            rates.admit(KEY, 60)
            run(rates.share())
        with pytest.raises(GatewayError) as refusal:
            other.admit(KEY, 100.5)
        assert (refusal.value.status, refusal.value.retry_after) == (429, 20)
        other.admit(LiveKey("another", 3, {}), 101)
        for _ in range(3):
            other.admit(KEY, 120)
            run(other.share())


def test_a_crowded_process_still_takes_a_quiet_tenants_calls():
    room = Room()
    with ExitStack() as calls:
        for tenant_id in range(4):
            holding = calls.enter_context(room.holding(tenant_id))
            holding.admit(admission.TENANT_BYTES - admission.CALL_BYTES)
        with room.holding(9) as quiet:
            quiet.admit(15 * MB)
            with pytest.raises(GatewayError, match="too many calls open"):
                quiet.admit(2 * MB)
    assert (room.total, +room.by_tenant) == (0, {})


def read_body(parts, *headers):
    async def receive():
        if not parts:
            await asyncio.Event().wait()
        return {"type": "http.request", "body": parts.pop(), "more_body": True}

    scope = {"headers": headers, "method": "POST", "raw_path": b"/v1/x", "query_string": b""}
    client = http.Client(scope, receive, None)
    with Room().holding(1) as client.holding, pytest.raises(GatewayError) as refusal:
        run(client.read_body())
    return refusal.value.status


def test_a_body_that_stalls_is_given_up(monkeypatch):
    monkeypatch.setattr(http, "BODY_SILENCE_SECONDS", 0.01)
    assert read_body([b"{"], (b"content-length", b"2")) == 408


def test_a_body_of_no_stated_length_is_refused_at_the_limit():
    parts = [bytes(MB)] * 200
    assert (read_body(parts), len(parts)) == (413, 200 - 129)
