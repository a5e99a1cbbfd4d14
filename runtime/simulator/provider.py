"""Routes a request to its format, then answers from the script or by the simulator's logic."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Protocol

from runtime.simulator.answers import Answer, Turn, choose_step, perform
from runtime.simulator.cache import PromptCache, Usage
from runtime.simulator.errors import RequestError
from runtime.simulator.gpt.chat import ChatExchange
from runtime.simulator.gpt.embeddings import embed
from runtime.simulator.gpt.responses import ResponsesExchange
from runtime.simulator.gpt.store import HistoryStore
from runtime.simulator.messages.exchange import MessagesExchange
from runtime.simulator.messages.headers import read_version
from runtime.simulator.models import describe_models
from runtime.simulator.steps import Fail, Say, Step
from runtime.simulator.wire import Json, decode, encode, new_id


@dataclass
class SimulatedReply:
    status: int
    headers: dict[str, str]
    chunks: list[bytes]
    pause: float = 0.0
    drops: bool = False
    callable_tools: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    body: bytes
    status: int
    callable_tools: list[str]  # What the model could call, however the request put it.

    @property
    def json(self) -> Json:
        return decode(self.body)

    @property
    def tool_names(self) -> list[str]:
        # Chat nests the name under the tool's type; the other formats keep it at the top.
        return [
            tool.get(tool.get("type"), tool).get("name") or tool["type"]
            for tool in self.json.get("tools") or ()
        ]


class Exchange(Protocol):
    """A generation request that passed its format's checks."""

    turn: Turn
    streams: bool

    def bill(self, cache: PromptCache, now: float) -> Usage: ...
    def output_tokens(self, answer: Answer) -> int: ...
    def document(self, answer: Answer, usage: Usage, now: float) -> Json: ...
    def events(self, document: Json) -> list[bytes]: ...
    def error_event(self, position: int) -> bytes: ...


class Simulator:
    def __init__(
        self, *, clock: Callable[[], float] = time.time, keep_requests: bool = False
    ) -> None:
        self._clock = clock
        self._keep_requests = keep_requests
        self._steps: deque[Step] = deque()
        self._cache = PromptCache()
        self._store = HistoryStore()
        self._lock = threading.Lock()
        self.received: list[Received] = []

    def script(self, *steps: Step) -> None:
        """Queue steps; each accepted generation request takes the next one."""
        self._steps.extend(steps)

    def forget_script(self) -> None:
        self._steps.clear()

    def respond(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes
    ) -> SimulatedReply:
        anthropic = _speaks_anthropic(path, headers)
        request_id = new_id("req_", 24 if anthropic else 32)
        with self._lock:
            try:
                reply = self._route(method, path, headers, body)
            except RecursionError:
                reply = _refusal(RequestError("The body nests too deeply."), anthropic, request_id)
            except RequestError as error:
                reply = _refusal(error, anthropic, request_id)
            if self._keep_requests:
                self.received.append(
                    Received(path, dict(headers), body, reply.status, reply.callable_tools)
                )
        reply.headers["request-id" if anthropic else "x-request-id"] = request_id
        return reply

    def _route(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes
    ) -> SimulatedReply:
        match method, path.split("/"):
            case "POST", ["", "v1", "messages"]:
                return self._generate(MessagesExchange(decode(body), headers))
            case "POST", ["", "v1", "chat", "completions"]:
                return self._generate(ChatExchange(decode(body)))
            case "POST", ["", "v1", "responses"]:
                return self._generate(ResponsesExchange(decode(body), self._store))
            case "POST", ["", "v1", "messages", "count_tokens"]:
                exchange = MessagesExchange(decode(body), headers, counting=True)
                return _json_reply({"input_tokens": exchange.prompt_tokens})
            case "POST", ["", "v1", "embeddings"]:
                return _json_reply(embed(decode(body)))
            case "GET", ["", "v1", "models", *model_id]:
                if anthropic := _speaks_anthropic(path, headers):
                    read_version(headers)
                return _json_reply(describe_models("/".join(model_id), anthropic=anthropic))
        raise RequestError(f"The simulator does not serve {method} {path!r}.", status=404)

    def _generate(self, exchange: Exchange) -> SimulatedReply:
        step = self._steps.popleft() if self._steps else choose_step(exchange.turn)
        if isinstance(step, Fail):
            raise RequestError(
                f"Simulated failure with status {step.status}.",
                status=step.status,
                retry_after=step.retry_after,
            )
        now = self._clock()
        answer = perform(step, exchange.turn)
        usage = replace(exchange.bill(self._cache, now), output=exchange.output_tokens(answer))
        if step.usage is not None:
            usage = Usage(**asdict(step.usage))
        document = exchange.document(answer, usage, now)
        if exchange.streams:
            headers = {"content-type": "text/event-stream; charset=utf-8"}
            reply = SimulatedReply(200, headers, exchange.events(document))
        else:
            reply = _json_reply(document)
        reply.callable_tools = [tool.name for tool in exchange.turn.callable]
        return _disturb(reply, step, exchange) if isinstance(step, Say) else reply


def _disturb(reply: SimulatedReply, step: Say, exchange: Exchange) -> SimulatedReply:
    """Apply a step's faults. A JSON reply has no events, so it gets the nearest fault."""
    chunks = reply.chunks
    if step.error_after is not None:
        if not exchange.streams:
            raise RequestError("Simulated server error.", status=500)
        chunks = chunks[: step.error_after]
        chunks.append(exchange.error_event(len(chunks)))
    if step.break_after is not None:
        chunks = chunks[: step.break_after] if exchange.streams else [chunks[0][:-1]]
    return replace(reply, chunks=chunks, pause=step.pause, drops=step.break_after is not None)


def _speaks_anthropic(path: str, headers: Mapping[str, str]) -> bool:
    if path in ("/v1/chat/completions", "/v1/responses", "/v1/embeddings"):
        return False
    return path.startswith("/v1/messages") or "anthropic-version" in headers


def _json_reply(document: Json, status: int = 200) -> SimulatedReply:
    return SimulatedReply(status, {"content-type": "application/json"}, [encode(document)])


def _refusal(error: RequestError, anthropic: bool, request_id: str) -> SimulatedReply:
    body = error.for_anthropic() | {"request_id": request_id} if anthropic else error.for_openai()
    reply = _json_reply(body, error.status)
    if error.retry_after is not None:
        reply.headers["retry-after"] = f"{error.retry_after:g}"
    return reply
