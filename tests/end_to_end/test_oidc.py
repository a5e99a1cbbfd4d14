"""OIDC sign-in at a real `serve`, against an issuer of our own."""

import html
import re
import ssl
import sys
from itertools import count

import httpx2
import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from benchmarks.installation import Installation
from symfonic_site.environment import Environment
from symfonic_site.models import Identity
from symfonic_site.oidc.admission import Person, SignInError, admit
from symfonic_site.oidc.issuer import configured_issuer
from tests.end_to_end.issuer import new_key, running_issuer

DISCOVERY = "/.well-known/openid-configuration"
SETTINGS = {"oidc_issuer": "https://id.test", "oidc_client_id": "a", "oidc_client_secret": "hush"}
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Saves each client loading the certificates.
_numbers = count()


class Site:
    def __init__(self, installation, server, issuer):
        self.installation, self.server, self.issuer = installation, server, issuer
        self.sql = installation.sql

    def add_user(self, email=None, active=True):
        """Make a user, and return the claims that would sign in as that user."""
        name = f"user{next(_numbers)}"
        email = email or f"{name}@example.com"
        self.sql(
            "INSERT INTO auth_user (username, email, is_active, password, is_staff, is_superuser,"
            " first_name, last_name, date_joined)"
            " VALUES (?, ?, ?, 'hash', TRUE, TRUE, '', '', CURRENT_TIMESTAMP)",
            name,
            email,
            active,
        )
        return {"sub": name, "email": email, "email_verified": True}

    def users(self):
        columns = "username, email, password, is_active, is_staff, is_superuser"
        return self.sql(f"SELECT {columns} FROM auth_user ORDER BY id")

    def browser(self):
        options = {"follow_redirects": True, "trust_env": False, "verify": _NO_TLS, "timeout": 60}
        return httpx2.Client(base_url=self.server.url, **options)

    def sign_in(self, claims, destination="/"):
        self.issuer.claims = claims
        self.tab = self.browser()
        page = self.tab.get("/admin/login/", params={"next": destination})
        return self.tab.get(html.unescape(re.search(r'href="(/oidc/[^"]+)"', page.text)[1]))

    def user_of(self, claims):
        page = self.sign_in(claims)
        assert (page.status_code, page.url.path) == (200, "/")
        return re.search(r"\buser\d+", page.text)[0]

    def refusal(self, claims):
        before = self.users()
        page = self.sign_in(claims)
        assert self.users() == before
        return message_on(page, self.tab)


def message_on(page, tab):
    assert (page.status_code, page.url.path) == (200, "/admin/login/")
    assert tab.get("/", follow_redirects=False).is_redirect
    return re.search(r'class="errornote[^>]*>(.*?)</div>', page.text, re.S)[1]


@pytest.fixture(scope="module")
def _site(install):
    with running_issuer() as issuer:
        installation = install(**issuer.environment, LEVERS_OIDC_NAME="R&D <ID>")
        with installation.serving() as server:
            yield Site(installation, server, issuer)


@pytest.fixture
def site(_site):
    _site.issuer.reset()
    return _site


def test_the_button_shows_the_name_as_text_and_needs_no_looser_policy(site):
    page = site.browser().get("/admin/login/")
    assert "Sign in with R&amp;D &lt;ID&gt;" in page.text
    assert site.issuer.url not in page.text + page.headers["Content-Security-Policy"]


def test_a_known_person_gets_in_and_no_user_changes(site):
    claims = site.add_user("Mixed.Case@example.com")
    before = site.users()
    assert site.user_of(claims | {"email": "mixed.case@EXAMPLE.com"}) == claims["sub"]
    assert site.users() == before


def test_the_subject_counts_after_the_first_time(site):
    first, second = site.add_user(), site.add_user()
    site.user_of(first)
    assert site.user_of(first | {"email": second["email"]}) == first["sub"]


def test_another_subject_cannot_take_over_an_address(site):
    claims = site.add_user()
    site.user_of(claims)
    assert "signs in with another account" in site.refusal(claims | {"sub": "other"})
    assert site.user_of(claims) == claims["sub"]


def test_an_unknown_person_is_refused(site):
    claims = {"sub": "stranger", "email": "<b>@example.com", "email_verified": True}
    assert "No active user has the address &lt;b&gt;@example.com" in site.refusal(claims)


def test_an_empty_address_does_not_match_a_user_without_one(site):
    assert "no verified" in site.refusal({"sub": "blank", "email": "", "email_verified": True})


@pytest.mark.parametrize(
    "flags", [{}, {"email_verified": False}, {"email_verified": "false"}, {"xms_edov": False}]
)
def test_an_unverified_address_is_refused(site, flags):
    claims = site.add_user()
    del claims["email_verified"]
    assert "no verified e-mail address" in site.refusal(claims | flags)


@pytest.mark.parametrize("flags", [{"xms_edov": True}, {"email_verified": "true"}])
def test_other_ways_to_vouch_for_an_address_count(site, flags):
    claims = site.add_user()
    del claims["email_verified"]
    assert site.user_of(claims | flags) == claims["sub"]


def test_the_address_may_come_from_userinfo_about_the_same_subject(site):
    claims = site.issuer.userinfo = site.add_user()
    assert "Signing in failed" in site.refusal({"sub": "other"})
    assert site.user_of({"sub": claims["sub"]}) == claims["sub"]


def test_an_inactive_user_is_refused(site):
    assert "No active user" in site.refusal(site.add_user(active=False))


def test_a_linked_user_is_refused_once_deactivated(site):
    claims = site.add_user()
    site.sql("UPDATE auth_user SET is_active = FALSE WHERE username = ?", site.user_of(claims))
    assert "deactivated" in site.refusal(claims)


def test_an_address_that_two_users_share_is_refused(site):
    site.add_user("Shared@example.com")
    assert "Several users" in site.refusal(site.add_user("shared@example.com"))


def test_a_callback_counts_only_with_its_state_and_in_its_browser(site):
    site.issuer.claims = site.add_user()
    tab, other = site.browser(), site.browser()
    authorize = tab.get("/oidc/start/", follow_redirects=False).next_request
    callback = tab.send(authorize, follow_redirects=False).next_request.url
    assert callback.path == "/oidc/callback/"
    assert "began elsewhere" in message_on(tab.get(callback.copy_set_param("state", "bad")), tab)
    assert "began elsewhere" in message_on(other.get(callback), other)
    assert tab.get(callback).url.path == "/"


@pytest.mark.parametrize("wrong", [{"aud": "other"}, {"iss": "other"}, {"nonce": "x"}, {"exp": 1}])
def test_an_id_token_for_another_sign_in_is_refused(site, wrong):
    assert "Signing in failed" in site.refusal(site.add_user() | wrong)


def test_an_id_token_signed_with_another_key_is_refused(site):
    site.issuer.signing_key = new_key()
    assert "Signing in failed" in site.refusal(site.add_user())


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [
        (DISCOVERY, None, "cannot be reached"),
        ("/token", None, "cannot be reached"),
        (DISCOVERY, (200, []), "Signing in failed"),
        ("/token", (200, {"access_token": "no ID token"}), "Signing in failed"),
    ],
)
def test_a_broken_issuer_gives_a_message(site, path, reply, message):
    site.issuer.replies[path] = reply
    assert message in site.refusal(site.add_user())


@pytest.mark.parametrize(("error", "message"), [("access_denied", "cancelled"), ("odd", "failed")])
def test_the_issuers_words_stay_off_the_page(site, error, message):
    tab = site.browser()
    page = tab.get("/oidc/callback/", params={"error": error, "error_description": "Phone us"})
    assert message in message_on(page, tab)
    assert "Phone us" not in page.text


def test_the_log_says_why_signing_in_failed(site):
    site.issuer.replies["/token"] = 401, {"error": "invalid_client", "error_description": "Expired"}
    site.refusal(site.add_user())
    assert re.search("invalid_client.*Expired", site.server.log.read_text())


def test_next_is_followed_on_this_site(site):
    page = site.sign_in(site.add_user(), "/admin/auth/user/?q=a%26b&o=1")
    assert page.url == f"{site.server.url}/admin/auth/user/?q=a%26b&o=1"


@pytest.mark.parametrize("scheme", ["http:", ""])
def test_next_is_ignored_for_another_site(site, scheme):
    elsewhere = scheme + site.issuer.url.removeprefix("http:")
    assert site.sign_in(site.add_user(), elsewhere).url == f"{site.server.url}/"


def test_there_is_no_page_for_signing_up_or_managing_an_account(site):
    pages = ["signup", "password/reset", "email", "3rdparty"]
    paths = [f"/{prefix}/{page}/" for prefix in ("accounts", "oidc") for page in pages]
    assert {site.browser().get(path).status_code for path in paths} == {404}


def test_with_oidc_off_authlib_stays_out_and_a_linked_user_can_be_deleted(site):
    claims = site.add_user()
    name = site.user_of(claims)
    program = f"""
import sys
from django.test import Client
client = Client(headers={{"host": "localhost"}})
print("Sign in with" in client.get("/admin/login/").text, client.get("/oidc/start/").status_code)
print(User.objects.get(username={name!r}).delete()[1]["symfonic_site.Identity"])
print("authlib" in sys.modules)
"""
    settings = {k: v for k, v in site.installation.environment.items() if "OIDC" not in k}
    printed = Installation(site.installation.folder, settings).run("shell", "-c", program)
    assert printed.split()[-4:] == ["False", "404", "1", "False"]
    assert "No active user" in site.refusal(claims)


@pytest.mark.django_db
def test_unlinking_lets_a_new_subject_in():
    user = User.objects.create(username="a", email="a@example.com")
    admit(Person("issuer", "old", user.email))
    call_command("unlink", "a")
    with pytest.raises(CommandError, match="no user named 'a' is linked"):
        call_command("unlink", "a")
    assert admit(Person("issuer", "new", user.email)) == user


@pytest.mark.django_db
def test_a_lookalike_address_is_refused():
    """It is PostgreSQL, through TEST_DATABASE_URL, that would match these."""
    User.objects.create(username="a", email="kim@example.com")
    with pytest.raises(SignInError, match="No active user"):
        admit(Person("issuer", "1", "kım@example.com"))


@pytest.mark.django_db
def test_a_subject_means_nothing_at_another_issuer():
    Identity.objects.create(user=User.objects.create(username="a"), issuer="old", subject="1")
    with pytest.raises(SignInError, match="No active user"):
        admit(Person("new", "1", "b@example.com"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"oidc_client_secret": ""}, "also set LEVERS_OIDC_CLIENT_SECRET;"),
        (dict.fromkeys(SETTINGS, "") | {"oidc_name": "A"}, "also set LEVERS_OIDC_ISSUER and"),
        ({"oidc_issuer": "http://id.test"}, "must be an https:// URL"),
        ({"oidc_issuer": "id.test"}, "must be an https:// URL"),
    ],
)
def test_bad_settings_name_the_remedy(change, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        configured_issuer(Environment(**SETTINGS | change))


def test_a_missing_extra_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "authlib.common.security", None)
    with pytest.raises(ImproperlyConfigured, match=r"pipx install .*\[oidc\]"):
        configured_issuer(Environment(**SETTINGS))


def test_the_issuer_is_named_after_its_host_and_does_not_print_its_secret():
    issuer = configured_issuer(Environment(**SETTINGS))
    assert issuer.name == "id.test"
    assert "hush" not in repr(issuer)


def test_the_demo_ignores_the_settings():
    assert configured_issuer(Environment(demo=True, **SETTINGS)) is None


def test_someone_whose_password_is_locked_out_still_gets_in(site):
    claims, tab = site.add_user(), site.browser()
    form = {"username": claims["sub"], "password": "wrong"}
    form["csrfmiddlewaretoken"] = tab.get("/admin/login/").cookies["levers_csrf"]
    tab.post("/admin/login/", data=form)
    site.sql("UPDATE axes_accessattempt SET failures_since_start = 5")
    assert tab.post("/admin/login/", data=form).status_code == 429
    assert site.user_of(claims) == claims["sub"]
