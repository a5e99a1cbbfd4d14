"""The same conversation with the shop, through the gateway or through the runtime."""

import asyncio
import json

from levers.core.live import LiveTenant
from levers.core.providers import ProviderConfig
from levers.core.rules import Rules
from runtime.gateway.call import Caller
from runtime.gateway.offline import OfflinePipeline
from runtime.gateway.recorder import Recorder
from runtime.providers.simulated import SimulatorTransport
from runtime.simulator import Simulator
from runtime.tools.base import Tool
from symfonic_levers import (
    AgentConfig,
    AnthropicProvider,
    DomainTemplate,
    FrameworkConfig,
    HardStopError,
    OpenAICompatibleProvider,
    OpenAIProvider,
    RefusalEvent,
    RunScope,
    SymfonicAgent,
    ToolResult,
)
from tests import shop

PROVIDERS = {
    "messages": AnthropicProvider,
    "chat": OpenAICompatibleProvider,
    "responses": OpenAIProvider,
}


class StoppedError(Exception):
    """Hard forcing ended the turn, on whichever path."""


def simulated(wire, simulator):
    transport = SimulatorTransport(simulator)
    return PROVIDERS[wire](
        base_url=f"http://{wire}.invalid/v1", api_key="key", transport=transport, max_retries=0
    )


def framework_config(**settings):
    given = shop.SETTINGS | settings
    agent = {name: given.pop(name) for name in AgentConfig.model_fields if name in given}
    domain = DomainTemplate(given.pop("tool_trigger_keywords"))
    return FrameworkConfig(tenant="shop", agent=AgentConfig(**agent), domain=domain, **given)


def forced_in(request):
    choice = request.json.get("tool_choice")
    return choice.get("function", choice).get("name") if isinstance(choice, dict) else None


class Path:
    def __init__(self, wire, model=None, thinking=None, tools=shop.TOOLS):
        self.wire, self.model, self.thinking = wire, model or shop.MODELS[wire], thinking
        self.tools, self.simulator = tools, Simulator(keep_requests=True)
        self.events, self.ran, self.failing, self.state = [], [], set(), {}

    @property
    def requests(self):
        return self.simulator.received

    @property
    def forced(self):
        return [forced_in(request) for request in self.requests]

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def refusals(self):
        return [(event.kind, event.cause) for event in self.of(RefusalEvent)]


class GatewayPath(Path):
    """A client's own tool loop, with the gateway's pipeline between it and the simulator."""

    def __init__(self, ledger, wire, model=None, thinking=None, tools=shop.TOOLS, **settings):
        super().__init__(wire, model, thinking, tools)
        self.pipeline = OfflinePipeline(ledger, Recorder(self.events.extend), "secret")
        self.history, self.fields, self.bodies = [], {}, []
        self.publish(**settings)

    def publish(self, **settings):
        composition = shop.composition(**settings)
        self.tenant = LiveTenant(1, 1, composition, Rules(composition))

    def turn(self, text, *steps):
        self.simulator.script(*steps)
        self.history.append(shop.user(text))
        while True:
            call, reply = self.send()
            self.history += shop.echoed(self.wire, reply, self.failing)
            self.ran += [made.name for made in call.reply.calls.values()]
            if not call.reply.calls:
                return call.reply.message().text

    def send(self):
        fields = {"model": self.model, "tools": shop.tools(self.wire, self.tools)} | self.fields
        thinking = {"thinking": self.thinking} if self.thinking else {}
        self.bodies.append(json.dumps(shop.body(self.wire, self.history, **fields, **thinking)))
        request = shop.READERS[self.wire].read_request(self.bodies[-1].encode())
        provider = ProviderConfig(name="simulator", kind="simulator")
        call = self.pipeline.begin(Caller(self.tenant, state=self.state), request, provider, {})
        if call.error:
            raise StoppedError(call.error.message)
        if call.answer:
            return call, json.loads(call.answer)
        headers = {"anthropic-version": "2023-06-01", "anthropic-beta": call.delivery.beta}
        answer = self.simulator.respond("POST", shop.PATHS[self.wire], headers, call.delivery.body)
        content = b"".join(answer.chunks)
        assert answer.status == 200, content
        objection = call.read_whole_reply(content)
        self.pipeline.finish(call, 200, "completed")
        if objection:
            raise StoppedError(objection)
        return call, json.loads(content)


class RuntimePath(Path):
    def __init__(
        self, wire, model=None, thinking=None, tools=shop.TOOLS, provider=None, **settings
    ):
        super().__init__(wire, model, thinking, tools)
        config = framework_config(
            model={"model_name": self.model, "thinking": thinking}, **settings
        )
        own = [self._tool(name) for name in tools if name != "hydrate_context"]
        serving = provider(self.simulator) if provider else simulated(wire, self.simulator)
        self.agent = SymfonicAgent(serving, config, tools=own, callbacks=[self])
        self.scope, self.arguments = RunScope(end_user="ada", conversation_id="c1"), []

    def on_event(self, event):
        self.events.append(event)

    def _tool(self, name):
        async def call(arguments, context):
            self.ran.append(name)
            self.arguments.append(arguments)
            return ToolResult("done", is_error=name in self.failing)

        entry = shop.tool("messages", name)
        return Tool(name, entry["description"], entry["input_schema"], call)

    def turn(self, text, *steps, **options):
        self.simulator.script(*steps)
        try:
            run = self.agent.run(text, scope=self.scope, state=self.state, **options)
            self.result = asyncio.run(run)
        except HardStopError as error:
            raise StoppedError(str(error)) from error
        return self.result.text
