"""Django copies a request's whole body to disk before it looks at who has sent it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from runtime.gateway.http import Client, Receive, Scope, Send
from telemetry import uploads

Application = Callable[[Scope, Receive, Send], Awaitable[None]]
# With room for a form's other fields, so that the form itself can explain a file that is too large.
MAX_BYTES = uploads.MAX_BYTES + 32 * 1024 * 1024
_REFUSAL = b"The request is too large. An upload may have %d MB.\n" % (uploads.MAX_BYTES >> 20)


def limit_bodies(django: Application) -> Application:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        client, received = Client(scope, receive, send), 0
        declared = int(client.headers.get("content-length", 0))

        async def counting() -> Mapping[str, Any]:
            nonlocal received
            if max(declared, received) > MAX_BYTES:
                await client.respond(413, [(b"content-type", b"text/plain")], _REFUSAL)
                return {"type": "http.disconnect"}
            message = await receive()
            received += len(message.get("body", b""))
            return message if received <= MAX_BYTES else await counting()

        await django(scope, counting, send)

    return limited
