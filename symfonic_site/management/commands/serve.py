import resource
import signal
import socket
import sys
from contextlib import ExitStack, closing, suppress
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import Error, connections
from uvicorn.supervisors import Multiprocess

from runtime.ledger.ledger import move_file_to_redis
from symfonic_site import administrator
from symfonic_site.database import alone
from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import Supervisor
from telemetry import heartbeats
from telemetry.alerts import unusable_addresses
from telemetry.outbox import Outbox

_WORKER = "worker --beat"
_STREAMS_MAY_FINISH_SECONDS = 600  # As long as the SDKs wait for a reply.


class Command(LeversCommand):
    help = "Run the dashboard, the API, the gateway, and the background processes."
    children: tuple[str, ...] = ("writer",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--workers", type=int, default=1, help="gateway processes; default: 1")
        parser.add_argument(
            "--no-worker", action="store_true", help="leave jobs to a separate `worker` and `beat`"
        )

    def prepare(self) -> str | None:
        """Get ready to serve, and return a password to show, if there is a new one."""
        with alone(), closing(Outbox()) as outbox:
            heartbeats.check_fit_with_others()
            heartbeats.report(heartbeats.Status(outbox=outbox.backlog()))
            if settings.LEVERS_REDIS_URL:
                move_file_to_redis()
            return administrator.first_password()

    def handle(
        self, *args: Any, host: str, port: int, workers: int, no_worker: bool, **options: Any
    ) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1")
        if unusable := unusable_addresses():
            raise CommandError(f"LEVERS_ALERT_URLS: address {unusable[0]} is not an Apprise URL")
        # The port is claimed first, so that a start that fails does not use up the password.
        listener = _listen(host, port)
        password = self.prepare()
        connections.close_all()
        _allow_many_connections()
        config = uvicorn.Config(
            "symfonic_site.asgi:application",
            workers=workers,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # Longer than clients and load balancers keep a connection, so they close it first.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_STREAMS_MAY_FINISH_SECONDS,
            timeout_worker_healthcheck=15,  # A busy machine must not get a worker killed.
        )
        # uvicorn raises the signal again once streams have ended, and the children must be stopped.
        signal.signal(signal.SIGTERM, lambda *frame: sys.exit(0))
        with ExitStack() as stack:
            stack.callback(_sign_off)
            stack.enter_context(Supervisor([*self.children, *([] if no_worker else [_WORKER])]))
            self._announce(host, listener.getsockname()[1], password)
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                _Workers(config, sockets=[listener]).run()

    def _announce(self, host: str, port: int, password: str | None) -> None:
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}"
        self.stdout.write(f"Dashboard: {address}/")
        self.stdout.write(f"Gateway:   {address} for Anthropic clients, {address}/v1 for OpenAI's")
        self.stdout.write(f"Data:      {settings.LEVERS_DATA_DIR}")
        if password:
            self.stdout.write(f"Username:  {administrator.NAME}\nPassword:  {password}")
            self.stdout.write("The password is shown only now. Change it after you sign in.")
        else:
            self.stdout.write(
                f"Lost the password? Run the command `changepassword {administrator.NAME}`."
            )
        if host not in ("127.0.0.1", "localhost", "::1"):
            names = ", ".join(settings.ALLOWED_HOSTS)
            self.stdout.write(f"The dashboard answers as {names}; LEVERS_ALLOWED_HOSTS adds names.")
        self.stdout.flush()


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        super().terminate_all()
        for listener in self.sockets:  # Or it would take calls that no worker will ever answer.
            listener.close()


def _allow_many_connections() -> None:
    """Each stream takes two, and many systems start a process with room for 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS names a limit that it will not grant.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _sign_off() -> None:
    """With calls left in its outbox, the instance is still to be missed."""
    with suppress(Error), closing(Outbox()) as outbox:
        if not outbox.backlog().waiting:
            heartbeats.sign_off()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CommandError(f"cannot listen on {host}:{port}: {error}. Try --port.") from None
