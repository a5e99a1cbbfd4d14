"""The package as users get it: built, installed in an environment of its own, and run elsewhere."""

import html
import os
import re
import sqlite3
import subprocess
import sys
import time
import tomllib
from contextlib import closing, contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from uv import find_uv_bin

from benchmarks.installation import Installation, Server
from tests import shop
from tests.end_to_end.waiting import eventually, until

ROOT = Path(__file__).parents[2]
BUILD = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
PACKAGES = BUILD["targets"]["wheel"]["packages"]
PAGES = (
    "/",
    "/costs/",
    "/tenants/harbor-outfitters/keywords/",
    "/admin/auth/user/",
    "/api/v1/docs",
)


def run(*command, **variables):
    # A git hook's variables would point git at the project's own repository.
    inherited = {k: v for k, v in os.environ.items() if not re.match("GIT_(?!SSL)", k)}
    done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files as they are now, committed or not."""
    path = tmp_path_factory.mktemp("repository")
    run("git", "init", path)
    git = ("git", "-C", ROOT, f"--git-dir={path}/.git", f"--work-tree={ROOT}")
    run(*git, "add", "--all")
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message=Everything")
    return path


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Both installs use one data folder, as simulating the history takes most of the time."""
    return tmp_path_factory.mktemp("home")


def install(folder, *arguments):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(find_uv_bin(), "tool", "install", "--python", sys.executable, *arguments, **places)
    return folder / "bin" / "symfonic-levers"


@contextmanager
def demo(command, folder):
    unusable = {"LEVERS_DATABASE_URL": "postgres://127.0.0.1:1/real"}  # The demo must ignore it.
    environment, log = Installation(folder, unusable).environment, folder / "demo.log"
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        environment.pop(name, None)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [command, "demo", "--port=0"], cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        while not (
            shown := re.search(r"Dashboard: (\S+)/.*Password: +(\S+)\n", log.read_text(), re.S)
        ):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        yield Server(process=process, url=shown[1], password=shown[2], log=log)
    finally:
        process.terminate()
        process.wait(60)


def static_files(operator):
    """Those that the pages name, and those that these import, each of which must load."""
    waiting, seen = [operator.base_url.join(page) for page in PAGES], set()
    while waiting:
        if (url := waiting.pop()).path not in seen:
            seen.add(url.path)
            text = operator.get(url).raise_for_status().text
            named = re.findall(r'(?:src|href)="(/static/[^"]+)"|^import .*"(\./.+)"', text, re.M)
            waiting += [url.join(html.unescape("".join(name))) for name in named]
    return seen


def check_history_and_live_calls(operator):
    def calls():
        return sum(day["calls"] for day in operator.get("/api/v1/costs").json())

    before = calls()
    until(lambda: calls() > before > 3000)
    assert len(operator.get("/api/v1/costs").json()) >= 29
    assert operator.get("/api/v1/tenants/viajes-brisa/report").json()["missed_turns"] > 0
    assert operator.get("/api/v1/tenants/harbor-outfitters/report").json()["narrowed_calls"] > 0


def test_the_wheel_holds_every_file_of_the_product_and_nothing_else(wheel, repository):
    tracked = run("git", "-C", repository, "ls-files", "--", *PACKAGES, "templates").splitlines()
    expected = {re.sub("^templates/", "symfonic_site/templates/", name) for name in tracked}
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == expected
    assert {"symfonic_site/templates/base.html", "dashboard/static/dashboard/charts.js"} <= held
    kinds = {".py", ".typed", ".html", ".txt", ".css", ".js", ".svg", ".yaml", ".lua"}
    assert [name for name in held if Path(name).suffix not in kinds] == []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_demo_works(source, wheel, repository, home, tmp_path):
    pinned = (wheel, "--constraints", ROOT / "requirements.txt")
    command = install(tmp_path, *(pinned if source == "wheel" else [f"git+{repository.as_uri()}"]))
    with demo(command, home) as server:
        operator = server.sign_in()
        loaded = " ".join(static_files(operator))
        for name in ("plotly-", "charts.js", "dom.js", "/unfold/", "/ninja/"):
            assert name in loaded

        tenant = {"slug": source, "default_provider": "simulator"}
        operator.post("/api/v1/tenants", json=tenant).raise_for_status()
        key = operator.post("/api/v1/keys", json={"tenants": [source]}).json()["key"]
        body, headers = shop.body("chat", "hi"), {"x-api-key": key}
        operator.post(shop.PATHS["chat"], json=body, headers=headers).raise_for_status()
        files = {"conversations": shop.json_lines([shop.transcript(1, "Restart it", "bash")])}
        operator.post(f"/api/v1/tenants/{source}/imports", files=files).raise_for_status()

        def the_writer_stored_the_call_and_the_worker_the_upload():
            report = operator.get(f"/api/v1/tenants/{source}/report").json()
            assert (report["calls"], report["turns"]) == (1, 2)

        eventually(the_writer_stored_the_call_and_the_worker_the_upload, patience=60)
        check_history_and_live_calls(operator)
        assert not re.search("WARNING|Traceback", server.log.read_text())
    assert [path.name for path in (home / "data").iterdir()] == ["demo"]
    with closing(sqlite3.connect(home / "data/demo/levers.sqlite3")) as db:
        assert db.execute("SELECT DISTINCT simulated FROM telemetry_call").fetchall() == [(1,)]


def test_the_image_is_built_from_every_package():
    admitted = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    assert {*PACKAGES, "templates"} <= set(admitted)


def test_compose_publishes_only_on_loopback_and_has_no_default_secret():
    text = (ROOT / "compose.yaml").read_text()
    services = yaml.safe_load(text)["services"].values()
    assert {port.split(":")[0] for s in services for port in s.get("ports", ())} == {"127.0.0.1"}
    assert set(re.findall(r"\$\{\w+(..)", text)) == {":?"}
