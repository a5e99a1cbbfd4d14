"""Sends `/v1/` to the gateway, and everything else to Django."""

import gc
import os
import signal

import django
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "symfonic_site.settings")
django.setup()

from dashboard.plotly_script import install_plotly  # noqa: E402
from runtime.gateway.app import Gateway  # noqa: E402
from runtime.gateway.http import Client, Receive, Scope, Send  # noqa: E402
from runtime.tools.mcp import close_mcp_servers  # noqa: E402
from symfonic_site.body_limit import limit_bodies  # noqa: E402
from symfonic_site.supervisor import follow_server  # noqa: E402

install_plotly()  # Before the static files are listed.
_django = limit_bodies(get_asgi_application())  # type: ignore[arg-type]
_gateway = Gateway()
# The others are what a client asks for when its base URL lacks /v1, which the gateway explains.
_GATEWAY_PATHS = ("/v1/", "/chat/completions", "/responses", "/embeddings", "/models")


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
    elif scope["path"].startswith(_GATEWAY_PATHS):
        await _gateway(scope, receive, send)
    elif scope["path"] == "/healthz":
        await _gateway.monitor.health(Client(scope, receive, send))
    elif scope["path"] == "/metrics":
        await _gateway.monitor.metrics(Client(scope, receive, send))
    else:
        await _django(scope, receive, send)


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    follow_server()
    # uvicorn would not heed it before the start has ended, which an outage can hold up.
    graceful = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    await _gateway.start()
    signal.signal(signal.SIGTERM, graceful)
    # Large requests make many short-lived objects, and each collection would walk all of Django.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await _gateway.stop()
    await close_mcp_servers()
    await send({"type": "lifespan.shutdown.complete"})
