"""The gateway as a raw ASGI application. A Django view would cost more than all the rest."""

import re
import time
from dataclasses import replace

import msgspec
from django.conf import settings

from levers.core.conversation import readable, split_turns, storable_id
from levers.core.live import LiveTenant
from levers.core.procedures import State
from levers.core.providers import ProviderConfig
from levers.core.wire import CHAT, MESSAGES, RESPONSES, MalformedError, Request, WireFormat
from levers.core.wire.decoding import decode
from levers.core.wire.embeddings import EMBEDDINGS
from levers.deciding import Meaning, meaning_in_time
from levers.snapshot import LiveKey
from levers.tokens import digest_of
from runtime.gateway.admission import Rates, Room
from runtime.gateway.call import Caller
from runtime.gateway.errors import GatewayError
from runtime.gateway.http import Client, HungUpError, Receive, Scope, Send
from runtime.gateway.monitor import Monitor
from runtime.gateway.pipeline import Pipeline
from runtime.gateway.providers import check_route, credentials
from runtime.gateway.recorder import Recorder
from runtime.gateway.relay import Relay, fetch
from runtime.gateway.upstream import Upstreams
from runtime.gateway.watcher import SnapshotWatcher
from runtime.ledger import Ledger, configured_store
from telemetry.outbox import Outbox

_COUNT_TOKENS = "/v1/messages/count_tokens"
_POSTED: dict[str, WireFormat] = {
    "/v1/messages": MESSAGES,
    "/v1/chat/completions": CHAT,
    "/v1/responses": RESPONSES,
    "/v1/embeddings": EMBEDDINGS,
    _COUNT_TOKENS: MESSAGES,
}
_STATE = msgspec.json.Decoder(dict[str, object])
# No dot may start a segment: the provider key must not reach other paths by way of `..`.
_MODELS = re.compile(r"/v1/models((?:/\w[\w.:@-]*)*)", re.ASCII)


class Gateway:
    async def start(self) -> None:
        self._watcher, self._upstreams = SnapshotWatcher(), Upstreams()
        self._store, self._outbox = configured_store(), Outbox()
        self._rates, self._room = Rates(self._store), Room()
        recorder = Recorder(self._outbox.append)
        self._pipeline = Pipeline(Ledger(self._store), recorder, settings.SECRET_KEY)
        await self._watcher.start()
        self.monitor = Monitor(self._watcher, self._store, self._outbox, self._rates)

    async def stop(self) -> None:
        self.monitor.stop()
        self._outbox.close()
        await self._watcher.stop()
        await self._upstreams.close()
        await self._store.aclose()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client, path = Client(scope, receive, send), scope["path"]
        wire = _POSTED.get(path) or (MESSAGES if "anthropic-version" in client.headers else CHAT)
        try:
            await self._serve(client, path, wire)
        except GatewayError as error:
            await client.refuse(wire, error)
        except MalformedError as error:
            await client.refuse(wire, GatewayError(400, f"The request body is malformed: {error}"))
        except HungUpError:
            pass

    async def _serve(self, client: Client, path: str, wire: WireFormat) -> None:
        models = None if path in _POSTED else _MODELS.fullmatch(path)
        _check_endpoint(client.method, path, "GET" if models else "POST" if path in _POSTED else "")
        key = await self._authenticate(client)
        tenant = _tenant_of(key, client.headers.get("x-levers-tenant"))
        self._rates.admit(key, time.time())
        with self._room.holding(tenant.id) as client.holding:
            if models:
                await self._pass_on(client, self._route(tenant, wire, models[1][1:]), b"")
            else:
                await self._call(client, tenant, path, wire)

    async def _call(self, client: Client, tenant: LiveTenant, path: str, wire: WireFormat) -> None:
        request = wire.read_request(await client.read_body())
        provider = self._route(tenant, wire, request.model)
        key, profiles = credentials(provider), self._watcher.snapshot.profiles
        caller = Caller(
            tenant,
            storable_id(client.headers.get("x-levers-conversation", "")),
            is_retry=client.headers.get("x-stainless-retry-count", "0") != "0",
            state=_read_state(client.headers.get("x-levers-state")),
        )
        if path == _COUNT_TOKENS:
            counted = await self._pipeline.as_last_sent(caller, request, provider, profiles)
            return await self._pass_on(client, provider, counted.body, counted.beta)
        if wire is EMBEDDINGS:
            call = self._pipeline.begin_plain(caller, request, provider)
        else:
            if tenant.rules.is_semantic:
                caller = replace(caller, meaning=await _meaning(tenant, request))
            call = await self._pipeline.begin(caller, request, provider, profiles)
        if call.entry:
            client.extra_headers.append((b"x-levers-turn", call.entry.turn_id.encode()))
        if call.error:
            raise call.error
        if call.answer:
            kind = b"text/event-stream" if request.streams else b"application/json"
            return await client.respond(200, [(b"content-type", kind)], call.answer)
        return await Relay(client, call, self._pipeline, key).run(self._upstreams)

    async def _pass_on(
        self, client: Client, provider: ProviderConfig, body: bytes, beta: str = ""
    ) -> None:
        """Relay a call that is free, and so is not recorded."""
        answer, content = await fetch(
            self._upstreams, provider, client, credentials(provider), body, beta
        )
        answer.close()
        await client.respond(answer.status, answer.headers, content)

    async def _authenticate(self, client: Client) -> LiveKey:
        given = (client.headers.get("x-api-key"), client.bearer)
        if not (digests := [digest_of(secret) for secret in given if secret]):
            raise GatewayError(401, "Send a gateway key as `Authorization: Bearer` or `x-api-key`.")
        if not (key := self._key_among(digests)):
            await self._watcher.wait_for_refresh()
            key = self._key_among(digests)
        if not key:
            raise GatewayError(401, "This is not a gateway key, or it has been revoked.")
        return key

    def _key_among(self, digests: list[str]) -> LiveKey | None:
        return next(filter(None, map(self._watcher.snapshot.keys.get, digests)), None)

    def _route(self, tenant: LiveTenant, wire: WireFormat, model: str) -> ProviderConfig:
        name = tenant.composition.provider_for(model, fallback=wire.vendor)
        provider = self._watcher.snapshot.providers.get(name)
        if provider is None:
            raise GatewayError(503, f"This tenant's provider {name!r} no longer exists.")
        check_route(provider, wire)
        return provider


def _tenant_of(key: LiveKey, slug: str | None) -> LiveTenant:
    if slug is None and len(key.tenants) > 1:
        raise GatewayError(400, "This key serves several tenants: name one in X-Levers-Tenant.")
    tenant = next(iter(key.tenants.values())) if slug is None else key.tenants.get(slug)
    if tenant is None:
        raise GatewayError(403, f"This key does not serve the tenant {slug!r}.")
    return tenant


async def _meaning(tenant: LiveTenant, request: Request) -> Meaning:
    turns = split_turns(request.messages)
    return await meaning_in_time(tenant.rules, readable(turns[-1].user) if turns else None)


def _check_endpoint(method: str, path: str, allowed_method: str) -> None:
    if not allowed_method:
        served = ", ".join([*_POSTED, "/v1/models"])
        raise GatewayError(404, f"The gateway does not serve {path[:200]}. It serves {served}.")
    if method != allowed_method:
        raise GatewayError(405, f"{path} takes {allowed_method}, not {method}.")


def _read_state(header: str | None) -> State:
    try:
        return decode(_STATE, header.encode()) if header else {}
    except MalformedError as error:
        raise GatewayError(400, f"X-Levers-State must be a JSON object: {error}") from None
