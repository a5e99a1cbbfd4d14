"""A keyless provider that speaks Anthropic Messages, OpenAI Chat and OpenAI Responses.

It referees the gateway, so it shares no code and no model table with the rest of the project.
"""

from runtime.simulator.asgi import SimulatorApp
from runtime.simulator.provider import Received, SimulatedReply, Simulator
from runtime.simulator.steps import Call, Fail, Say, Step, Tokens

__all__ = [
    "Call",
    "Fail",
    "Received",
    "Say",
    "SimulatedReply",
    "Simulator",
    "SimulatorApp",
    "Step",
    "Tokens",
]
