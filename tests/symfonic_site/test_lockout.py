from datetime import timedelta

import pytest
from axes.models import AccessAttempt, AccessLog
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client

from levers.models import AuditEntry
from symfonic_site.lockout import address_of

SIGNED_IN, REFUSED, LOCKED = 302, 200, 429


@pytest.fixture(autouse=True)
def ana(django_user_model):
    return django_user_model.objects.create_user("ana", password="right")


def attempt(password="right", username="ana", **meta):
    return Client().post("/admin/login/", {"username": username, "password": password}, **meta)


def lock_out(**meta):
    statuses = [attempt("wrong", **meta).status_code for _ in range(5)]
    assert statuses == [REFUSED] * 4 + [LOCKED]


def let_pass(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


def test_five_wrong_passwords_pause_sign_in_even_with_the_right_one():
    lock_out()
    page = attempt(HTTP_USER_AGENT="another browser")
    assert (page.status_code, page["Retry-After"]) == (LOCKED, "900")
    assert "The pause lasts 15 minutes" in page.text
    assert "default-src 'self'" in page["Content-Security-Policy"]


def test_other_people_and_other_addresses_are_not_locked_out(admin_user):
    lock_out()
    assert attempt("password", "admin").status_code == SIGNED_IN
    assert attempt(REMOTE_ADDR="192.0.2.2").status_code == SIGNED_IN
    assert attempt().status_code == LOCKED


def test_behind_a_proxy_a_stranger_locks_out_only_their_own_address(settings):
    settings.LEVERS_PROXIES = 1
    lock_out(HTTP_X_FORWARDED_FOR="192.0.2.1, 192.0.2.66")
    assert attempt(HTTP_X_FORWARDED_FOR="192.0.2.9, 192.0.2.66").status_code == LOCKED
    assert attempt(HTTP_X_FORWARDED_FOR="192.0.2.1").status_code == SIGNED_IN


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
        (1, "[", "127.0.0.1"),
        (1, "192.0.2.1:5123", "192.0.2.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "2001:db8:0:7::5", "2001:db8:0:7::"),
        (1, "[2001:db8:0:7::6]:5123", "2001:db8:0:7::"),
        (2, "192.0.2.1, 192.0.2.2, 192.0.2.3", "192.0.2.2"),
        (2, "192.0.2.1", "127.0.0.1"),
    ],
)
def test_the_address_is_what_the_outermost_proxy_saw(settings, rf, proxies, forwarded, address):
    settings.LEVERS_PROXIES = proxies
    assert address_of(rf.get("/", HTTP_X_FORWARDED_FOR=forwarded)) == address


def test_a_lockout_ends_by_itself_however_often_it_is_tried_and_leaves_no_record():
    lock_out()
    let_pass(minutes=14)
    assert attempt("wrong").status_code == LOCKED
    let_pass(minutes=2)
    assert attempt().status_code == SIGNED_IN
    assert (AccessAttempt.objects.count(), AccessLog.objects.count()) == (0, 0)


def test_anyones_sign_in_erases_old_attempts():
    attempt("wrong", "stranger")
    let_pass(minutes=16)
    attempt()
    assert not AccessAttempt.objects.exists()


def test_signing_in_starts_the_count_again():
    attempt("wrong")
    attempt()
    lock_out()


def test_nothing_that_was_typed_is_stored_or_logged(caplog):
    caplog.set_level("DEBUG")
    attempt("hush-password", "hush-password-in-the-wrong-field")
    [stored] = AccessAttempt.objects.values()
    assert "hush" not in f"{stored} {caplog.text}"


def test_the_command_unlocks_one_user(admin_user):
    lock_out()
    lock_out(username="admin")
    call_command("unlock", "ana")
    assert attempt().status_code == SIGNED_IN
    assert attempt("password", "admin").status_code == LOCKED
    assert AuditEntry.objects.get().detail == "The failed sign-ins of ana were forgotten."
    with pytest.raises(CommandError, match="no user named 'anna'"):
        call_command("unlock", "anna")


def test_a_new_password_unlocks(ana):
    lock_out()
    ana.set_password("new")
    ana.save()
    assert attempt("new").status_code == SIGNED_IN
