"""A throwaway installation, driven from outside as a user would. The tests use it too."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import httpx2
import psutil
import psycopg

MANAGE = Path(__file__).parent.parent / "manage.py"
_numbers = count()


@dataclass
class Running:
    process: "subprocess.Popen[bytes]"
    log: Path

    def children(self, marked: str) -> list[psutil.Process]:
        """Those with this word in their command line."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                found += [child] if marked in child.cmdline() else []
        return found


@dataclass
class Server(Running):
    url: str
    password: str | None

    @property
    def port(self) -> str:
        return self.url.rpartition(":")[2]

    def health(self) -> Any:
        return httpx2.get(f"{self.url}/healthz", timeout=60, trust_env=False).json()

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

    def sql(self, statement: str, *values: object) -> list[Any]:
        """Values are marked with `?`."""
        if url := self.environment.get("LEVERS_DATABASE_URL"):
            with psycopg.connect(url) as server:
                cursor = server.execute(statement.replace("?", "%s").encode(), values)
                return cursor.fetchall() if cursor.description else []
        path = self.data_dir / "levers.sqlite3"
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as file:
            return file.execute(statement, values).fetchall()

    @contextmanager
    def running(self, command: str, *options: str) -> Iterator[Running]:
        self.folder.mkdir(exist_ok=True)
        log = self.folder / f"{command}-{next(_numbers)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, str(MANAGE), command, *options],
                env=self.environment,
                stdout=output,
                stderr=output,
            )
        try:
            yield Running(process, log)
        finally:
            process.terminate()
            process.wait(60)

    @contextmanager
    def serving(self, command: str = "serve", *options: str) -> Iterator[Server]:
        with self.running(command, "--port", "0", *options) as started:
            process, log = started.process, started.log
            while not (address := re.search(r"Dashboard: (\S+)/", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} failed: {log.read_text()}")
                time.sleep(0.02)
            httpx2.get(f"{address[1]}/healthz", timeout=60, trust_env=False).raise_for_status()
            password = re.search(r"Password: +(\S+)", log.read_text())
            yield Server(process, log, address[1], password[1] if password else None)
