"""A throwaway PostgreSQL and Redis on loopback, which can be stopped and started again."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import psycopg


def new_database(server_url: str) -> str:
    name = f"levers_{secrets.token_hex(4)}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}".encode())
    return urlsplit(server_url)._replace(path=name).geturl()


class _Server:
    process: "subprocess.Popen[bytes]"

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="levers-server-"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def _launch(self, command: list[str], ready: str, **options: Any) -> None:
        log = self._folder / "log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=self._folder, **options
            )
        while ready not in log.read_text():
            if self.process.poll() is not None:
                raise RuntimeError(f"{command[0]} failed: {log.read_text()}")
            time.sleep(0.02)


class Redis(_Server):
    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self) -> None:
        options = f"--bind 127.0.0.1 --port {self.port} --appendonly yes --save"
        self._launch(["redis-server", *options.split(), ""], "Ready to accept connections")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Postgres(_Server):
    _AS_USER: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses root.

    @property
    def url(self) -> str:
        return f"postgres://levers@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        if not (data := self._folder / "data").exists():
            shutil.chown(self._folder, self._AS_USER.get("user", os.geteuid()))
            options = "--username levers --auth trust --encoding UTF8 --locale C --no-sync"
            command = [_postgres_program("initdb"), str(data), *options.split()]
            subprocess.run(command, capture_output=True, check=True, cwd="/", **self._AS_USER)
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        command = [_postgres_program("postgres"), "-D", str(data), *options.split()]
        self._launch(command, "ready to accept connections", **self._AS_USER)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGQUIT)  # As a crash: no goodbyes, and recovery at start.
        self.process.wait()


def _postgres_program(name: str) -> str:
    """Debian keeps the server's programs off the path."""
    return shutil.which(name) or str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")))
