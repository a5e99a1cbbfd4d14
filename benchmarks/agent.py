"""Times the runtime's own work in a turn, through each interface, with a model that takes none."""

import asyncio
import logging
import os
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.installation import Installation
from benchmarks.tables import percentile, print_table
from benchmarks.workload import FORCING, SIZES, Size, ask, keyword_map, tools
from runtime.providers.base import OnText
from runtime.tools.base import Tool
from symfonic_levers import (
    AIMessage,
    ChatModel,
    DomainTemplate,
    FrameworkConfig,
    ModelConfig,
    Prompt,
    RunScope,
    SimulatorProvider,
    SymfonicAgent,
    ToolCall,
    ToolMessage,
)

TURNS = 420
LEVERS: dict[str, Any] = {"tool_routing_mode": "enforce", "intent_filter_mode": "enforce"} | FORCING
MODEL = {"model_name": "claude-sonnet-4-6"}
Say = Callable[[str, str], Awaitable[object]]


class InstantModel(ChatModel):
    """Calls one tool, and then answers."""

    async def generate(self, prompt: Prompt, on_text: OnText) -> AIMessage:
        if isinstance(prompt.messages[-1], ToolMessage):
            return AIMessage("That is done.")
        return AIMessage(tool_calls=(ToolCall("c", prompt.force or prompt.tools[0].name),))

    def get_chat_model(self, config: ModelConfig) -> ChatModel:
        return self

    def supports_forced_tool_choice(self, config: ModelConfig) -> bool:
        return True


async def _done(*arguments: object) -> str:
    return "done"


def _tools(size: Size) -> list[Tool]:
    listed = tools("messages", size)
    return [Tool(t["name"], t["description"], t["input_schema"], _done) for t in listed]


async def _row(name: str, size: Size, say: Say) -> list[object]:
    await say(ask(size), f"warm-up {name} {size}")
    milliseconds, cpu = [], time.process_time()
    for number in range(TURNS):
        conversation = f"{name} {size.tools} {number // (size.earlier_turns + 1)}"
        message, started = ask(size), time.perf_counter()
        await say(message, conversation)
        milliseconds.append((time.perf_counter() - started) * 1000)
    figures = [percentile(milliseconds, 50), percentile(milliseconds, 99)]
    figures.append((time.process_time() - cpu) * 1000 / TURNS)
    return [name, size.tools, size.earlier_turns + 1, *(f"{figure:.2f}" for figure in figures)]


def _to(agent: SymfonicAgent, message: str, conversation: str) -> Awaitable[object]:
    return agent.run(message, scope=RunScope(end_user="u", conversation_id=conversation))


async def _measure(product: Installation) -> None:
    config, rows = FrameworkConfig(domain=DomainTemplate(keyword_map(100)), **LEVERS), []
    for size in SIZES.values():
        agents = {
            "FrameworkConfig": SymfonicAgent(InstantModel(), config, tools=_tools(size)),
            "Stored tenant": SymfonicAgent(InstantModel(), tenant="bench", tools=_tools(size)),
            "With SDK and simulator": SymfonicAgent(
                SimulatorProvider(), config, tools=_tools(size)
            ),
        }
        rows += [await _row(name, size, partial(_to, agent)) for name, agent in agents.items()]
    heading = ["Agent", "Tools", "Turns in a conversation", "Median, ms", "p99, ms", "CPU, ms"]
    print_table(heading, rows)
    with product.serving() as server:
        await asyncio.sleep(5)  # The writer is storing the turns above.
        client, size = server.sign_in(), SIZES["6 KB"]

        async def post(message: str, conversation: str) -> None:
            turn = {"message": message, "conversation_id": conversation, "stream": True}
            if (
                '"outcome": "completed"'
                not in client.post("/api/v1/tenants/bench/turns", json=turn).text
            ):
                raise SystemExit("A turn did not complete.")

        median, p99 = (await _row("HTTP", size, post))[3:5]
        print(f"Streamed over HTTP, one simulated call and no tool: {median} ms, p99 {p99} ms.")


def main() -> None:
    logging.disable(logging.WARNING)  # The simulator calls withheld tools that are still listed.
    with tempfile.TemporaryDirectory() as scratch:
        product = Installation(Path(scratch))
        tenant = {"slug": "bench", "default_provider": "simulator", "model": MODEL}
        product.apply(tenants=[tenant | LEVERS | {"tool_trigger_keywords": keyword_map(100)}])
        os.environ.clear()
        os.environ.update(product.environment)
        asyncio.run(_measure(product))


if __name__ == "__main__":
    main()
