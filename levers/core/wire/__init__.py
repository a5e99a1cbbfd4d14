"""Readers and writers for Anthropic Messages, OpenAI Chat Completions and OpenAI Responses."""

from levers.core.wire.base import Reply, Request, WireFormat
from levers.core.wire.chat import CHAT
from levers.core.wire.decoding import MalformedError
from levers.core.wire.messages import MESSAGES
from levers.core.wire.responses import RESPONSES

__all__ = ["CHAT", "MESSAGES", "RESPONSES", "MalformedError", "Reply", "Request", "WireFormat"]
