from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone

from runtime.gateway.monitor import OWN_STATUS
from telemetry import heartbeats
from telemetry.heartbeats import Status
from telemetry.models import Heartbeat
from telemetry.outbox import Backlog


@pytest.fixture(autouse=True)
def _gateway_is_running(tenant):
    cache.set(OWN_STATUS, Status())
    yield
    cache.delete(OWN_STATUS)


def test_a_healthy_installation_has_no_notice(admin_client):
    heartbeats.report(Status(outbox=Backlog(waiting=3, oldest_seconds=1)))
    heartbeats.note_jobs_running()
    assert "lv-strip" not in admin_client.get("/").text


def test_another_instances_backlog_is_shown(admin_client):
    status = {"outbox": {"waiting": 1200, "oldest_seconds": 45}}
    Heartbeat.objects.create(name="other", at=timezone.now(), status=status)
    assert "45 seconds behind. Calls waiting to be stored: 1,200." in admin_client.get("/").text


def test_only_administrators_learn_of_silent_machines(admin_client, member):
    long_ago = timezone.now() - timedelta(hours=1)
    Heartbeat.objects.create(name="other", at=long_ago, host="<b>east")
    Heartbeat.objects.create(name=heartbeats.JOBS, at=long_ago)
    page = admin_client.get("/").text
    assert "The instance on &lt;b&gt;east has been silent" in page
    assert "No background job has run for 1" in page
    assert "lv-strip" not in member("viewer").get("/").text


def test_a_loss_is_shown_for_a_day(admin_client):
    heartbeats.report(Status())
    heartbeats.report(Status(outbox=Backlog(unrecorded=7)))
    assert "missing from costs: 7." in admin_client.get("/").text
    Heartbeat.objects.update(lost_at=timezone.now() - timedelta(hours=25))
    heartbeats.report(Status(outbox=Backlog(unrecorded=7)))
    assert "missing from costs" not in admin_client.get("/").text
