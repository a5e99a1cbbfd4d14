import gc
import io
import json
import os
import time
from contextlib import closing

import pytest

import symfonic_site.celery  # noqa: F401 - or a job would go to Celery's default broker
from levers.catalogue import read_catalogue
from levers.core.providers import ProviderConfig
from levers.publishing import create_tenant, publish
from levers.tenants import get_tenant
from runtime.gateway.call import Caller
from runtime.gateway.offline import OfflinePipeline
from runtime.gateway.recorder import Recorder
from runtime.ledger.file_store import FileStore
from runtime.simulator import Simulator
from telemetry.importing import import_conversations
from telemetry.learning import runs
from telemetry.outbox import Outbox
from telemetry.scope_file import ScopeLine
from telemetry.sink import store_events
from telemetry.tasks import replay_tenant
from telemetry.writer import drain
from tests import shop
from tests.people import OPS

pytest_plugins = ["tests.provider"]


def pytest_configure():
    gc.set_threshold(20_000, 20, 20)  # As the product does.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        if "production" in item.path.parts[-2:]:
            item.add_marker("production")
    items.sort(key=lambda item: "end_to_end" not in item.nodeid)  # The slowest must not be last.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that any test needs, so there a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def tenant(db):
    return create_tenant(shop.composition(tool_routing_mode="observe"), OPS)


@pytest.fixture
def load(tenant):
    """Import records, or a file's bytes, into the shop."""

    def run(content, tools=shop.TOOLS, slug="shop"):
        data = content if isinstance(content, bytes) else shop.json_lines(content).encode()
        definitions = read_catalogue(shop.tools("chat", tools)) if tools else ()
        return import_conversations(get_tenant(slug), io.BytesIO(data), definitions)

    return run


@pytest.fixture
def learn(tenant):
    """Learn in the shop, whose own keywords go, and publish the result."""
    publish(tenant, tenant.live.composition.changed(tool_trigger_keywords={}), OPS, None)

    def run(recall=0.95, *, semantic=False, scope=None):
        current = get_tenant("shop")
        if scope is None:
            learning = runs.start_keywords(current, None, recall, semantic=semantic)
        else:
            learning = runs.start_scope(current, None, [ScopeLine(**line) for line in scope])
        if not (outcome := runs.run(learning)).problem:
            publish(current, runs.applied_to(current.live.composition, learning), OPS, None)
            replay_tenant(current.pk)
        return outcome

    return run


class Traffic:
    """Calls through the gateway's pipeline to the simulator and on to the database, in process."""

    def __init__(self, ledger, outbox):
        self.ledger, self.outbox, self.now = ledger, outbox, time.time()
        self.simulator = Simulator(keep_requests=True)
        self.provider = ProviderConfig(name="simulator", kind="simulator")
        self.profiles, self.events = {}, []
        self.restart()

    def restart(self):
        self.pipeline = OfflinePipeline(
            self.ledger, Recorder(self._append), "secret", lambda: self.now
        )

    def _append(self, events):
        self.events += events
        self.outbox.append(events)

    def send(self, wire, body, *steps, slug="shop", answer=None, **caller):
        """`answer` stands in for the simulator's, for what it does not simulate."""
        reader = shop.READERS[wire]
        request = reader.read_request(json.dumps(body).encode())
        who = Caller(get_tenant(slug).as_live, **caller)
        call = self.pipeline.begin(who, request, self.provider, self.profiles)
        if call.error:
            drain(self.outbox, store_events)
            raise call.error
        self.simulator.script(*steps)
        headers = {"anthropic-version": "2023-06-01", "anthropic-beta": call.delivery.beta}
        content, self.status = json.dumps(answer).encode(), 200
        if call.answer:
            content = call.answer
        elif answer is None:
            sent = self.simulator.respond("POST", shop.PATHS[wire], headers, call.delivery.body)
            content, self.status = b"".join(sent.chunks), sent.status
        if self.status == 200:
            call.read_whole_reply(content)
        self.pipeline.finish(call, self.status, "completed" if self.status == 200 else "failed")
        drain(self.outbox, store_events)
        assert (self.outbox.oldest(1), self.outbox.rejected()) == ([], [])
        return json.loads(content)

    @property
    def sent(self):
        return self.simulator.received[-1].tool_names


@pytest.fixture
def traffic(tenant, tmp_path):
    with (
        closing(FileStore(tmp_path / "l.db")) as ledger,
        closing(Outbox(tmp_path / "o.db")) as outbox,
    ):
        yield Traffic(ledger, outbox)


class Hosted:
    """The shop as the runtime runs it, on the built-in `simulator` provider."""

    settings = {"default_provider": "simulator", "model": {"model_name": "claude-sonnet-4-6"}}

    def __init__(self, tenant):
        self.tenant, self.simulator = tenant, Simulator(keep_requests=True)
        self.script, self.received = self.simulator.script, self.simulator.received
        self.publish(**self.settings)

    def publish(self, **settings):
        edited = get_tenant("shop").live.composition.changed(**settings)
        publish(self.tenant, edited, OPS, None)

    def drain(self):
        with closing(Outbox()) as outbox:
            drain(outbox, store_events)
            assert (outbox.oldest(1), outbox.rejected()) == ([], [])


@pytest.fixture
def hosted(tenant, monkeypatch):
    shop_runtime = Hosted(tenant)
    monkeypatch.setattr("runtime.providers.simulated._SHARED", shop_runtime.simulator)
    yield shop_runtime
    with closing(Outbox()) as outbox:
        drain(outbox, lambda events: None)
