"""Runs commands as child processes, restarts those that die, and leaves none behind."""

import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

logger = logging.getLogger(__name__)

_SUPERVISED = "SYMFONIC_SUPERVISED"
_GRACE_SECONDS = 10


class Supervisor:
    def __init__(self, commands: Iterable[str]) -> None:
        self._commands = tuple(commands)
        self._stopping = threading.Event()
        self._watch = threading.Thread(target=self._restart_the_dead, daemon=True)

    def __enter__(self) -> None:
        self._children = {command: _spawn(command) for command in self._commands}
        self._watch.start()

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._watch.join()
        for child in self._children.values():
            assert child.stdin is not None
            child.stdin.close()
        for child in self._children.values():
            try:
                child.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)

    def _restart_the_dead(self) -> None:
        while not self._stopping.wait(1):
            for command, child in self._children.items():
                if child.poll() is not None:
                    logger.warning(
                        "The %s exited with %s; restarting it", command, child.returncode
                    )
                    self._children[command] = _spawn(command)


def _spawn(command: str) -> "subprocess.Popen[bytes]":
    paths = [str(Path(__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "symfonic_site", *command.split()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), _SUPERVISED: "1"},
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
        # Ctrl-C must not reach the writer while the gateway is still finishing streams.
        start_new_session=True,
    )


def follow_supervisor(stop: Callable[[], object]) -> None:
    """In a child: stop when the supervisor's pipe closes, which even `kill -9` brings about."""

    def wait() -> None:
        os.read(0, 1)
        stop()

    if is_supervised():
        threading.Thread(target=wait, daemon=True).start()


def is_supervised() -> bool:
    return bool(os.environ.get(_SUPERVISED))


def follow_server() -> None:
    """In one of `--workers N`: finish and leave once `serve` is killed, or it could not restart."""

    def wait() -> None:
        assert parent is not None
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait, daemon=True).start()


def stop_signal() -> threading.Event:
    """An event that is set when this process is asked to stop."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *frame: stop.set())
    follow_supervisor(stop.set)
    return stop
