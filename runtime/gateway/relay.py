"""Moves one call's bytes to the provider and back, and sees to it that the call is recorded."""

import asyncio
import re

import aiohttp

from levers.core.events import CLIENT_CLOSED_REQUEST, Outcome
from levers.core.providers import ProviderConfig
from levers.core.wire import WireFormat
from levers.core.wire.stream import StreamReader
from runtime.gateway.call import OpenCall
from runtime.gateway.errors import HARD_STOP, GatewayError
from runtime.gateway.http import Client
from runtime.gateway.pipeline import Pipeline
from runtime.gateway.upstream import Answer, Headers, Upstreams, failure
from runtime.keys import without_key
from runtime.rejections import REJECTION_STATUSES

LONGEST_CALL_SECONDS = 2 * 3600
MAX_REPLY_BYTES = 256 * 1024 * 1024  # A full batch of the longest embeddings takes half of this.
# Some servers send an error with status 200.
_ERROR_BODY = re.compile(rb'\s*\{\s*("type":\s*"error"|"error":\s*[{"])')
_NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)


async def fetch(
    upstreams: Upstreams,
    provider: ProviderConfig,
    client: Client,
    key: Headers,
    body: bytes,
    beta: str = "",
) -> tuple[Answer, bytes]:
    """The provider's answer, with its whole body unless it is a stream."""
    headers = client.headers_for_provider(beta) + key
    try:
        answer = await upstreams.send(provider, client.method, client.target, headers, body)
        if answer.is_stream and answer.status == 200:
            return answer, b""
        answer.is_stream = False
        try:
            content = await _read_whole(answer, provider, client)
        finally:
            answer.close()
    except _NETWORK_ERRORS as error:
        raise failure(provider, error) from error
    if 300 <= answer.status < 400:
        # Passed on, it would send the client and its gateway key wherever the provider says.
        message = f"Provider {provider.name!r} answered with a redirect; correct its base URL."
        raise GatewayError(502, message)
    if answer.status >= 400 or _ERROR_BODY.match(content):
        answer.headers = [(name, _without(key, value)) for name, value in answer.headers]
        return answer, _without(key, content)
    return answer, content


async def _read_whole(answer: Answer, provider: ProviderConfig, client: Client) -> bytes:
    chunks, size = [], 0
    async for chunk in answer.chunks:
        chunks.append(chunk)
        size += len(chunk)
        client.holding.add(len(chunk))
        if size > MAX_REPLY_BYTES:
            limit = f"{MAX_REPLY_BYTES >> 20} MB"
            raise GatewayError(502, f"Provider {provider.name!r} answered with over {limit}.")
    return b"".join(chunks)


def _without(key: Headers, error: bytes) -> bytes:
    """Some servers quote the key that they refuse, and it is not the tenant's to see."""
    secret = key[0][1].removeprefix("Bearer ") if key else ""
    return without_key(error.decode("latin-1"), secret).encode("latin-1")


class Relay:
    def __init__(self, client: Client, call: OpenCall, pipeline: Pipeline, key: Headers) -> None:
        self._client, self._call, self._pipeline, self._key = client, call, pipeline, key
        self._wire: WireFormat = call.request.format
        self._status = CLIENT_CLOSED_REQUEST

    async def run(self, upstreams: Upstreams) -> None:
        try:
            # A timeout of zero is asyncio's way to cancel just this block, and the call with it.
            async with asyncio.timeout(LONGEST_CALL_SECONDS) as abandon:
                watch = asyncio.create_task(self._abandon_on_hang_up(abandon))
                try:
                    await self._exchange(upstreams)
                finally:
                    watch.cancel()
        except TimeoutError:
            pass
        except GatewayError as error:
            await self._pipeline.finish(self._call, error.status, "failed")
            raise
        finally:
            await self._finish("interrupted")

    async def _abandon_on_hang_up(self, abandon: asyncio.Timeout) -> None:
        await self._client.wait_for_hang_up()
        abandon.reschedule(0)

    async def _finish(self, outcome: Outcome) -> None:
        await self._pipeline.finish(self._call, self._status, outcome)

    def _shown(self, content: bytes) -> bytes:
        """A reply can turn out to be an error only once it has been read."""
        return _without(self._key, content) if self._call.reply.failed else content

    async def _exchange(self, upstreams: Upstreams) -> None:
        call = self._call
        while True:
            sent = call.delivery
            answer, body = await fetch(
                upstreams, call.provider, self._client, self._key, sent.body, sent.beta
            )
            if answer.status not in REJECTION_STATUSES or not call.fall_back(body):
                break
        self._status = answer.status
        if answer.is_stream:
            try:
                await self._stream(answer)
            finally:
                answer.close()
            return
        objection = call.read_whole_reply(body) if answer.status < 300 else ""
        await self._finish(
            "completed" if answer.status < 300 and not call.reply.failed else "failed"
        )
        if objection:
            raise GatewayError(HARD_STOP, objection)
        if call.error:
            raise call.error
        await self._client.respond(answer.status, answer.headers, self._shown(body))

    async def _stream(self, answer: Answer) -> None:
        client, reply, guard = self._client, self._call.reply, self._call.guard
        reader = StreamReader(
            self._wire, reply, guard.objection_to if guard and guard.is_hard else None
        )
        await client.start(answer.status, answer.headers)
        try:
            async for chunk in answer.chunks:
                if events := reader.feed(chunk):
                    if reply.ended:
                        await self._finish("failed" if reply.failed else "completed")
                    if self._call.error:
                        break
                    await client.write(self._shown(events), more=True)
                # Once the model has stopped, reading on is free and gives the call's usage.
                if guard and guard.stop and not reply.stopped:
                    break
            rest = reader.close()
            # Some servers close without a [DONE], and an event we could not read may be the last.
            reply.ended |= reply.stopped or reply.partly_unread
            problem = f"Provider {self._call.provider.name!r} ended the stream early."
        except _NETWORK_ERRORS as error:
            rest, problem = b"", failure(self._call.provider, error).message
        if objection := self._call.objection():
            await self._finish("completed" if reply.ended else "interrupted")
            return await client.write(self._wire.error_event(objection, HARD_STOP))
        await self._finish("completed" if reply.ended and not reply.failed else "failed")
        if unnoted := self._call.error:
            return await client.write(self._wire.error_event(unnoted.message, unnoted.status))
        # The SDKs take a stream that simply stops for a finished one.
        return await client.write(
            self._shown(rest) if reply.ended else self._wire.error_event(problem)
        )
