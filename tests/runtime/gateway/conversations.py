"""Generated conversations, each played through the gateway and, untouched, against a twin."""

import json
import random
from collections import Counter
from functools import cache

from levers.core.delivery import DELIVERIES
from levers.core.events import RefusalEvent, ToolRoutingDecisionEvent
from levers.core.live import LiveTenant
from levers.core.providers import ProviderConfig
from levers.core.rules import Rules
from runtime.gateway.call import Caller
from runtime.gateway.offline import OfflinePipeline
from runtime.gateway.recorder import Recorder
from runtime.simulator import Call, Fail, Say, Simulator
from runtime.simulator.models import CLAUDE_MODELS, GPT_MODELS
from tests import shop

PROVIDER = ProviderConfig(name="simulator", kind="simulator")
CLEAR_AT_BETA = "mid-conversation-system-clear-at-2026-08-21"
COUNT_TOKENS = "/v1/messages/count_tokens"
STYLES = ["messages"] * 5 + ["chat", "chat", "responses", "by_response", "by_conversation"]
MODELS = {
    "messages": list(CLAUDE_MODELS),
    "chat": [name for name, model in GPT_MODELS.items() if model.reasoning != "always"],
    "responses": list(GPT_MODELS),
}
BINDING = [name for name, model in CLAUDE_MODELS.items() if model.checks_prefix]
# A rewrite that begins on one of these is accepted, and fails once the client switches back.
ONLY_DEFERRING = [n for n, m in CLAUDE_MODELS.items() if m.allows_tool_changes and n not in BINDING]
MAPS = [
    shop.KEYWORDS,
    {name: shop.KEYWORDS[name] for name in ("get_order", "issue_refund", "bash")},
    shop.KEYWORDS | {"search_faq": ["faq"], "hydrate_context": ["context"]},  # Every tool.
]
# Few texts, so that many conversations open and end alike.
MESSAGES = [
    *(shop.QUESTION, shop.RESTART, shop.REFUND, shop.WEATHER),
    *("Cancel my order", "Run an sql query", "hello"),
]
REPLIES = ["Done.", "Done.", "Which one?"]


class BrokenError(AssertionError):
    """The gateway did not keep its promise."""


@cache
def _version(keywords, delivery, mode, force, scope):
    composition = shop.composition(
        tool_trigger_keywords=MAPS[keywords],
        always_include_tools=[],
        tool_delivery=delivery,
        tool_routing_mode=mode,
        procedural_force_tool_choice=force,
        scope_filter_mode=scope,
        scope=shop.SCOPE,
    )
    return composition, Rules(composition)


def _without_thinking(item):
    if not isinstance(item.get("content"), list):
        return item
    return item | {"content": [b for b in item["content"] if b["type"] != "thinking"]}


class Side:
    """One provider's view of a conversation, as its client keeps it."""

    def __init__(self, simulator):
        self.simulator = simulator
        self.turns = []  # Each is a list of items.
        self.stored = []  # For each turn, the id of its last response.
        self.unsent = []  # What a provider that holds the history has yet to be sent.

    def post(self, path, body, beta, step=None):
        self.simulator.forget_script()
        self.simulator.script(*filter(None, [step]))
        headers = {"anthropic-version": "2023-06-01", "anthropic-beta": f"{CLEAR_AT_BETA},{beta}"}
        return self.simulator.respond("POST", path, headers, body)

    def strip_thinking(self, turns):
        self.turns[turns] = [list(map(_without_thinking, turn)) for turn in self.turns[turns]]


class World:
    """Workers that share a ledger's file, the provider behind them, and its twin."""

    def __init__(self, ledgers):
        self.ledgers, self.provider, self.twin = ledgers, Simulator(), Simulator()
        self.kept, self.faults, self.seen = {}, [], Counter()
        self.workers = [self.started(ledger) for ledger in ledgers]

    def started(self, ledger):
        return OfflinePipeline(ledger, Recorder(self._note, lambda event: None), "secret")

    def _note(self, events):
        faults = (e for e in events if isinstance(e, RefusalEvent) and e.kind == "lever_fault")
        self.faults += faults

    def play(self, seeds, at_once=25):
        for start in range(0, len(seeds), at_once):
            playing = [Conversation(self, seed).play() for seed in seeds[start : start + at_once]]
            while playing:
                playing = [turns for turns in playing if next(turns, False)]
        return self.seen


class Conversation:
    def __init__(self, world, seed):
        self.world, self.seed, self.random = world, seed, random.Random(seed)
        self.pick, self.story = self.random.choice, []
        self.style = self.pick(STYLES)
        self.wire = self.style if self.style in MODELS else "responses"
        self.is_stored = self.style not in MODELS
        self.ours, self.twin = self.sides = Side(world.provider), Side(world.twin)
        self.named = f"named-{seed}" if self.chance(0.15) else ""
        self.tools, self.marked, self.caching = shop.TOOLS, {}, {}
        # Most can go wrong where a model signs its thinking over the tools.
        binds = self.wire == "messages" and self.chance(0.4)
        self.model = self.pick(BINDING if binds else MODELS[self.wire])
        self.first_model, self.thinks = self.model, self.chance(0.7)
        self.versions, self.share, self.cheapest = [], 1.0, {}
        self.publish(mode=self.pick(["enforce"] * 5 + ["observe"]))
        self.choice, self.strips, self.routes = None, self.chance(0.1), self.chance(0.2)
        if self.wire == "messages" and self.chance(0.5):
            self.mark_for_caching()

    def chance(self, probability):
        return self.random.random() < probability

    def note(self, what):
        self.story.append(what)
        self.world.seen[what] += 1

    def check(self, holds, what):
        if not holds:
            raise BrokenError(f"Seed {self.seed}, {self.style}, {self.model}: {what} {self.story}")

    def play(self):
        """Yields after each turn, so that conversations interleave."""
        self.note("conversations")
        self.note(self.style)
        for _ in range(self.random.randint(3, 7)):
            if not self.turn():
                return
            yield True
            if self.routes:  # As a client does that picks a model for each turn.
                self.switch_model() if self.model == self.first_model else self.switch_model_back()
            for _ in range(self.pick([0, 1, 1, 2])):
                change = self.pick(self.changes())
                change()
                self.note(change.__name__)
        self.versions.append(self.versions[-1] | {"mode": "observe", "scope": "off"})
        if self.turn():
            self.note("ended_in_observe")

    def changes(self):
        changes = [self.publish] * 3 + [self.switch_mode, self.roll_back, self.roll_out]
        changes += [self.restart, self.switch_model, self.switch_model_back, self.change_tools]
        if self.style != "by_conversation":
            changes.append(self.regenerate)
        if not self.is_stored:
            changes += [self.edit, self.trim_start, self.trim_middle, self.strip_some_thinking]
        if self.wire == "messages":
            changes += [self.toggle_thinking, self.mark_for_caching]
        if self.style == "responses":
            changes.append(self.leave_history_with_provider)
        return changes

    # What the operator does.

    def publish(self, mode="enforce"):
        self.versions.append(
            {
                "keywords": self.random.randrange(len(MAPS)),
                "delivery": self.pick([*DELIVERIES, "defer", "defer", "auto", "auto"]),
                "mode": mode,
                "force": self.pick(["off", "soft"]),
                "scope": self.pick(["off", "enforce"]),
            }
        )
        order = self.random.sample(DELIVERIES, len(DELIVERIES))
        self.cheapest = {self.model: order} if self.chance(0.4) else {}

    def switch_mode(self):
        self.versions.append(self.versions[-1] | {"mode": self.pick(["off", "observe", "enforce"])})

    def roll_back(self):
        self.versions.append(self.pick(self.versions))

    def roll_out(self):
        self.share = self.pick([0.1, 0.5, 0.95, 1.0])

    def restart(self):
        worker = self.random.randrange(len(self.world.workers))
        self.world.workers[worker] = self.world.started(self.world.ledgers[worker])

    # What the client does.

    def switch_model(self):
        tempts = self.model in BINDING and self.chance(0.6)
        self.model = self.pick(ONLY_DEFERRING if tempts else MODELS[self.wire])

    def switch_model_back(self):
        self.model = self.first_model

    def toggle_thinking(self):
        self.thinks = not self.thinks

    def change_tools(self):
        items = json.dumps(self.ours.turns)
        spared = self.random.sample(shop.TOOLS, self.pick([2, 5, 10]))
        self.tools = [name for name in shop.TOOLS if name in spared or f'"{name}"' in items]
        self.recover_from(0)

    def mark_for_caching(self):
        names = sorted(self.random.sample(shop.TOOLS, 2), key=shop.TOOLS.index)
        markers = [{"type": "ephemeral", "ttl": "1h"}, {"type": "ephemeral"}]
        self.marked = {n: {"cache_control": m} for n, m in zip(names, markers, strict=True)}
        system = [{"type": "text", "text": "Be brief.", "cache_control": markers[1]}]
        if not self.caching:
            self.recover_from(0)
        self.caching = {"system": system, "cache_control": markers[1]}

    def regenerate(self):
        back = self.pick([1, 1, 2])
        for side in self.sides:
            del side.turns[-back:], side.stored[-back:]

    def edit(self):
        if self.ours.turns:
            turn, text = self.random.randrange(len(self.ours.turns)), self.pick(MESSAGES)
            for side in self.sides:
                side.turns[turn][0] = shop.user(text)
            self.recover_from(turn)

    def trim_start(self, turn=0):
        for side in self.sides:
            del side.turns[turn : turn + 1], side.stored[turn : turn + 1]
        self.recover_from(turn)

    def trim_middle(self):
        self.trim_start(1)

    def strip_some_thinking(self):
        turns = self.pick([slice(None), slice(1), slice(-1, None)])
        for side in self.sides:
            side.strip_thinking(turns)

    def recover_from(self, turn):
        """Most clients drop the thinking that their change has made invalid."""
        if self.chance(0.9):
            for side in self.sides:
                side.strip_thinking(slice(turn, None))

    def leave_history_with_provider(self):
        if not any(step.startswith(("trim", "edit")) for step in self.story):
            self.style, self.is_stored = "by_response", True

    # The calls.

    def turn(self):
        """Whether the twin accepted all of it."""
        items = [shop.user(self.pick(MESSAGES))]
        if self.chance(0.12):
            self.note("system_message")
            items += [{"role": "system", "content": "Be kind."}] * self.pick([1, 1, 2])
            if self.wire == "messages" and self.chance(0.25):
                self.note("clear_at")
                items[-1] = items[-1] | {"clear_at": "next_user_message"}
        for side in self.sides:
            if self.strips:
                side.strip_thinking(slice(None))
            side.turns.append(list(items))
            side.stored.append(side.stored[-1] if side.stored else None)
            side.unsent = list(items)
        self.choice = self.own_choice() if self.chance(0.15) else None
        for calls_left in (2, 1, 0):
            step = self.exchange(may_call=bool(calls_left))
            self.choice = None
            if not isinstance(step, Call):
                break
        return step is not None

    def own_choice(self):
        self.note("tool_choice")
        name = self.pick(self.tools)
        if self.wire == "messages":
            choices = [{"type": "none"}, {"type": "auto", "disable_parallel_tool_use": True}]
            if CLAUDE_MODELS[self.model].allows_forcing:
                choices += [{"type": "any"}, {"type": "tool", "name": name}]
            return self.pick(choices)
        named = {"function": {"name": name}} if self.wire == "chat" else {"name": name}
        named["type"] = "function"
        subset = {"mode": "auto", "tools": [named]}
        allowed = {"allowed_tools": subset} if self.wire == "chat" else subset
        return self.pick(["none", "auto", "required", named, {"type": "allowed_tools"} | allowed])

    def body(self, side):
        tools = [shop.tool(self.wire, name, **self.marked.get(name, {})) for name in self.tools]
        fields = {"model": self.model, "tools": tools} | self.caching
        if self.choice:
            fields["tool_choice"] = self.choice
        if self.wire == "messages":
            types = CLAUDE_MODELS[self.model].thinking_types
            if self.thinks:
                fields["thinking"] = {"type": "adaptive"} if "adaptive" in types else shop.THINKING
            elif types[-1] != "adaptive":
                fields["thinking"] = {"type": types[-1]}
        elif self.wire == "chat" and GPT_MODELS[self.model].reasoning == "by_default":
            fields["reasoning_effort"] = "none"
        elif self.style == "by_conversation":
            fields["conversation"] = f"conv_{self.seed:030}"
        elif self.is_stored and side.stored[-1]:
            fields["previous_response_id"] = side.stored[-1]
        history = side.unsent if self.is_stored else [i for turn in side.turns for i in turn]
        return json.dumps(shop.body(self.wire, history, **fields)).encode()

    def arguments(self, is_retry=False):
        tenant = LiveTenant(1, 1, *_version(**self.versions[-1]), self.share, self.cheapest)
        request = shop.READERS[self.wire].read_request(self.body(self.ours))
        return Caller(tenant, self.named, is_retry), request, PROVIDER, {}

    def begin(self, is_retry=False):
        worker = self.pick(self.world.workers)
        call = worker.begin(*self.arguments(is_retry))
        self.check(not call.error and not call.fault, f"it failed: {call.error or call.fault}")
        for event in call.events:
            if isinstance(event, ToolRoutingDecisionEvent):
                self.world.kept[event.turn_id] = set(event.narrowed_tool_names)
        return worker, call

    def count_tokens(self):
        if self.twin.post(COUNT_TOKENS, self.body(self.twin), "").status == 200:
            sent = self.pick(self.world.workers).as_last_sent(*self.arguments())
            answer = self.ours.post(COUNT_TOKENS, sent.body, sent.beta)
            self.check(answer.status == 200, f"a count was rejected: {answer.chunks}")
            self.note("count_tokens")

    def exchange(self, may_call):
        """One call on both sides. Returns the model's step, or None if the twin rejected it."""
        path = shop.PATHS[self.wire]
        if self.wire == "messages" and self.chance(0.2):
            self.count_tokens()
        worker, call = self.begin()
        if not call.answer and self.chance(0.06):
            failed = self.ours.post(path, call.delivery.body, call.delivery.beta, Fail(529))
            worker.finish(call, failed.status, "failed")
            self.pick([self.publish, self.restart, self.switch_mode])()
            self.note("retry")
            worker, call = self.begin(is_retry=True)
        step = self.step(call, may_call)
        untouched = self.twin.post(path, self.body(self.twin), "", step)
        if untouched.status != 200:
            self.note("rejected_untouched")
            return None
        content = call.answer
        if content:
            self.note("scope_refusal")
        else:
            answer = self.ours.post(path, call.delivery.body, call.delivery.beta, step)
            content = b"".join(answer.chunks)
            self.check(answer.status == 200, f"a call was rejected: {content}")
            call.read_whole_reply(content)
            worker.finish(call, 200, "completed")
            self.check_tools(call, set(answer.callable_tools), set(untouched.callable_tools))
        for side, reply in ((self.ours, content), (self.twin, untouched.chunks[0])):
            document = json.loads(reply)
            side.turns[-1] += shop.echoed(self.wire, document)
            side.stored[-1] = document["id"]
            side.unsent = shop.outputs_for(document) if self.wire == "responses" else []
        return step

    def step(self, call, may_call):
        if call.answer:
            return Say(shop.SCOPE["refusal_message"])
        if forced := call.delivery.forced or next(iter(call.request.chosen), ""):
            return Call(forced)
        # Now and then the model calls a tool that it was not given.
        shown = [n for n in self.tools if n not in call.delivery.withheld or self.chance(0.02)]
        if shown and may_call and self.chance(0.35):
            return Call(self.pick(shown))
        return Say(self.pick(REPLIES))

    def check_tools(self, call, callable_tools, untouched):
        seen, sent = self.world.seen, call.delivery
        seen.update(["calls", self.model, ("calls", sent.name)])
        if self.wire == "messages" and not call.reply.signature:
            seen["no_thinking"] += 1
        if sent.forced:
            self.note("forced")
            return self.check(callable_tools == {sent.forced}, "the force did not arrive")
        self.check(callable_tools <= untouched, "it could call more than the caller allows")
        if callable_tools < untouched:
            seen.update(["narrowed", ("narrowed", sent.name)])
            seen["narrowed_under_signatures"] += call.needs_ledger and call.request.is_signed
        owed = untouched
        if call.caller.tenant.withholds_in(call.entry.conversation_id):
            owed = untouched & self.world.kept[call.entry.turn_id]
        return self.check(owed <= callable_tools, f"it could not call {owed - callable_tools}")
