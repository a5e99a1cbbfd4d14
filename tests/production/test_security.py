"""The production settings of docs/security.md, and what only a real process can show."""

import json
import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest

from benchmarks.installation import MANAGE, Installation
from tests import shop
from tests.production.documented import run_example
from tests.test_docs import examples

[PRODUCTION] = [dict(re.findall(r"export (\w+)=(\S+)", e)) for e in examples("security.md", "sh")]
HOST = PRODUCTION["LEVERS_ALLOWED_HOSTS"]
TENANT = {"slug": "shop", "default_provider": "simulator", "model": {"model_name": "gpt-5.4"}}
EMBEDDED = """
import asyncio
from symfonic_levers import SymfonicAgent
from symfonic_site.embedding import open_installation

open_installation()
from django.core.management import call_command

call_command("apply", "-")
asyncio.run(SymfonicAgent(tenant="shop").run("Hello"))
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    production = Installation(tmp_path_factory.mktemp("production"), PRODUCTION)
    production.apply(tenants=[TENANT])
    return production


@pytest.fixture(scope="module")
def server(installation):
    with installation.serving() as running:
        yield running


@pytest.fixture
def direct(server):
    with httpx2.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        yield client


def sign_in(client, password, address):
    """With the headers that a TLS proxy would send."""
    token = "t" * 32
    headers = {
        "Host": HOST,
        "Origin": f"https://{HOST}",
        "Cookie": f"levers_csrf={token}",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-For": address,
    }
    form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
    return client.post("/admin/login/", data=form, headers=headers)


def test_the_deployment_check_is_clean_with_the_documented_settings_only(tmp_path):
    plain = Installation(tmp_path)
    assert "no issues" in run_example(plain, "security.md", "check --deploy").stdout
    assert plain.attempt("check", "--deploy", "--fail-level", "WARNING").returncode == 1


def test_a_load_balancer_reaches_health_and_the_gateway_but_no_page(installation, direct):
    key = installation.run("key", "shop").strip()
    headers = {"Host": "balancer.test", "x-api-key": key}
    assert direct.get("/healthz", headers=headers).status_code == 200
    reply = direct.post(shop.PATHS["chat"], json=shop.body("chat", "hi"), headers=headers)
    assert reply.status_code == 200
    assert direct.get("/", headers={"Host": HOST}).headers["Location"] == f"https://{HOST}/"


def test_guesses_sent_together_get_five_tries_and_the_owner_still_gets_in(
    installation, server, direct
):
    with ThreadPoolExecutor(20) as pool:
        guesses = list(pool.map(lambda n: sign_in(direct, f"guess {n}", "192.0.2.66"), range(20)))
    assert sorted(guess.status_code for guess in guesses) == [200] * 4 + [429] * 16
    with closing(sqlite3.connect(installation.data_dir / "levers.sqlite3")) as database:
        tried = database.execute("SELECT failures_since_start FROM axes_accessattempt").fetchall()
    assert tried == [(5,)]

    admitted = sign_in(direct, server.password, "192.0.2.1")
    assert admitted.status_code == 302
    assert admitted.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert all("Secure" in cookie for cookie in admitted.headers.get_list("Set-Cookie"))


def test_a_program_with_an_open_umask_leaves_no_data_open(tmp_path):
    installation = Installation(tmp_path)
    installation.data_dir.mkdir(mode=0o755)
    subprocess.run(
        [sys.executable, "-c", EMBEDDED],
        env=installation.environment,
        cwd=MANAGE.parent,
        input=json.dumps({"tenants": [TENANT]}).encode(),
        umask=0,
        check=True,
    )
    modes = {path.name: path.stat().st_mode for path in installation.data_dir.iterdir()}
    assert (installation.data_dir / "outbox.sqlite3").stat().st_size > 0
    assert [n for n, mode in modes.items() if mode & 0o077 and not n.endswith(".lock")] == []
