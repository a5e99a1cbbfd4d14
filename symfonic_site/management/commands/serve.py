import signal
import socket
import sys
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connections
from uvicorn.supervisors import Multiprocess

from symfonic_site import administrator
from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import Supervisor
from telemetry.alerts import unusable_addresses


class Command(LeversCommand):
    help = "Run the dashboard, the API, the gateway, and the background processes."
    children: tuple[str, ...] = ("writer", "worker")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--workers", type=int, default=1, help="gateway processes; default: 1")

    def prepare(self) -> str | None:
        """Get ready to serve, and return a password to show, if there is a new one."""
        return administrator.first_password()

    def handle(self, *args: Any, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1")
        if unusable := unusable_addresses():
            raise CommandError(f"LEVERS_ALERT_URLS: address {unusable[0]} is not an Apprise URL")
        # The port is claimed first, so that a start that fails does not use up the password.
        listener = _listen(host, port)
        password = self.prepare()
        connections.close_all()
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
        )
        # uvicorn raises the signal again once streams have ended, and the children must be stopped.
        signal.signal(signal.SIGTERM, lambda *frame: sys.exit(0))
        with Supervisor(self.children):
            self._announce(host, listener.getsockname()[1], password)
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                Multiprocess(config, sockets=[listener]).run()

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


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CommandError(f"cannot listen on {host}:{port}: {error}. Try --port.") from None
