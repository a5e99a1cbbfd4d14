"""A throwaway installation, driven from outside as a user would. The tests use it too."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

MANAGE = Path(__file__).parent.parent / "manage.py"


@dataclass
class Server:
    process: "subprocess.Popen[bytes]"
    url: str
    password: str | None
    log: Path

    def sign_in(self, password: str | None = None, username: str = "admin") -> httpx2.Client:
        browser = httpx2.Client(base_url=self.url, timeout=60, trust_env=False)
        token = browser.get("/admin/login/").cookies["levers_csrf"]
        form = {"username": username, "password": password or self.password}
        if not browser.post(
            "/admin/login/", data=form | {"csrfmiddlewaretoken": token}
        ).is_redirect:
            raise RuntimeError("Signing in failed")
        browser.headers["X-CSRFToken"] = browser.cookies["levers_csrf"]
        return browser


class Installation:
    def __init__(self, folder: Path, environment: Mapping[str, str] = {}) -> None:
        self.folder = folder
        self.data_dir = folder / "data"
        # No call may reach a real provider, and no setting of the user's own may leak in.
        foreign = ("LEVERS_", "ANTHROPIC_", "OPENAI_", "DJANGO_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        self.environment |= {"LEVERS_DATA_DIR": str(self.data_dir), "no_proxy": "127.0.0.1"}
        self.environment |= environment

    def attempt(self, *arguments: object, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        command = [sys.executable, str(MANAGE), *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, input=stdin, capture_output=True, text=True, check=False
        )

    def run(self, *arguments: object, stdin: str = "") -> str:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise RuntimeError(f"{arguments} failed: {done.stderr}")
        return done.stdout

    def apply(self, **document: Any) -> str:
        return self.run("apply", "-", stdin=json.dumps(document))

    @contextmanager
    def serving(self, command: str = "serve", *options: str) -> Iterator[Server]:
        log = self.folder / f"{command}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, str(MANAGE), command, "--port", "0", *options],
                env=self.environment,
                stdout=output,
                stderr=output,
            )
        try:
            while not (address := re.search(r"Dashboard: (\S+)/", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} failed: {log.read_text()}")
                time.sleep(0.02)
            httpx2.get(f"{address[1]}/healthz", timeout=60, trust_env=False).raise_for_status()
            password = re.search(r"Password: +(\S+)", log.read_text())
            yield Server(process, address[1], password[1] if password else None, log)
        finally:
            process.terminate()
            process.wait(60)
