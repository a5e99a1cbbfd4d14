"""Sends the requests as an administrator. `test_api_fuzz.py` runs this once for each database.

No generated command or address can be used: each request is rolled back, so the providers and MCP
servers that one defines are gone before the next, and those that stay are simulators or unused.
"""

import gc
import logging
import os
import pickle
import sys
from pathlib import Path

import pytest
from django.core.cache import cache
from django.db import connection, transaction
from django.test import Client, TestCase

from dashboard.models import ApiToken
from levers import embeddings
from levers.drafts import save_draft
from levers.models import Provider
from levers.publishing import publish
from tests.dashboard.site import furnish
from tests.people import OPS
from tests.production.fuzzing.examples import SLUG

_WAYS_OUT = {
    "subprocess.Popen",
    "os.posix_spawn",
    "os.system",
    "socket.connect",
    "socket.getaddrinfo",
}


@pytest.fixture
def real_ids(traffic, django_user_model, admin_user, monkeypatch, tmp_path):
    site = furnish(traffic, django_user_model, SLUG, SLUG, "said")
    Provider.objects.update(kind="simulator")  # The built-in ones too.
    Provider.objects.create(name=f"{SLUG}-server", kind="simulator")  # One `name` serves both.
    monkeypatch.setenv(embeddings.VARIABLE, str(tmp_path))  # So no model is downloaded.
    monkeypatch.setattr("runtime.erasure.empty_write_ahead_log", lambda: None)  # Needs a commit.
    simulated = site.tenant.live.composition.changed(model={"model_name": "claude-sonnet-4-6"})
    publish(site.tenant, simulated, OPS, None)
    live = site.tenant.live
    save_draft(site.tenant, admin_user, OPS, live.composition.changed(name="Draft"), live)
    return site.parameters | {"name": f"{SLUG}-server", "model": f"{SLUG} model"}


@pytest.fixture
def ways_out(real_ids):
    """Refuses and lists any try to start a process or reach an address. libpq is not affected."""
    tried = []

    def refuse(event, arguments):
        if event in _WAYS_OUT and tried is not None:
            tried.append((event, arguments))
            raise PermissionError(event)

    sys.addaudithook(refuse)
    yield tried
    tried = None  # A hook cannot be removed.


def send(client, request, url):
    """Its status. The jobs that it queues run too, and what it puts is read back."""
    with TestCase.captureOnCommitCallbacks(execute=True):
        response = client.generic(request.method, url, request.body, request.content_type)
        b"".join(response)
    if request.method == "PUT" and response.status_code < 300:
        client.get(url)
    return response.status_code


def is_a_fault(record):
    """Django logs each 5xx with its status. The cause of a database's 503 is logged without one,
    as is a failed job or stream."""
    is_deliberate = getattr(record, "status_code", None) in (502, 503)
    return record.levelno >= logging.ERROR and not is_deliberate


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_no_request_fails(real_ids, ways_out, admin_user, caplog):
    assert connection.vendor == os.environ["FUZZ_VENDOR"]
    token = ApiToken(owner=admin_user).issue()
    client = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {token}"})
    requests = pickle.loads(Path(os.environ["FUZZ_REQUESTS"]).read_bytes())
    faults, succeeded = {}, set()
    for request in requests:
        url = request.url(real_ids)
        cache.clear()
        caplog.clear()
        with transaction.atomic():
            status = send(client, request, url)
            transaction.set_rollback(True)
        if status == 500 or any(map(is_a_fault, caplog.records)):
            sent = f"{request.method} {url:.200} {request.body!r:.1500}"
            faults.setdefault(request.operation, f"{sent}\n{caplog.text[-1000:]}")
        if status < 300:
            succeeded.add(request.operation)

    gc.freeze()  # Or pytest and Python would spend seconds collecting on their way out.
    assert not faults, "\n".join(faults.values())
    assert ways_out == []
    # A new operation may need an entry in `examples.py` or an id from `furnish`.
    assert succeeded == {request.operation for request in requests}
