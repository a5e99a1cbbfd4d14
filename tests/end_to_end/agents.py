"""An ordinary tool loop on each official SDK."""

import anthropic
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from tests import shop


class Agent:
    def __init__(self, url, key, *, stream, **options):
        self.stream, self.history, self.options = stream, [], options
        if self.wire == "messages":
            self.client = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
        else:
            self.client = openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)

    def turn(self, text):
        """Returns the tools that were called, and the final text."""
        self.history.append(shop.user(text))
        called = []
        while True:
            names, answer = self.step(shop.body(self.wire, self.history, **self.options))
            called += names
            if not names:
                return called, answer


class MessagesAgent(Agent):
    wire = "messages"

    def step(self, request):
        if self.stream:
            with self.client.messages.stream(**request) as events:
                message = events.get_final_message()
        else:
            message = self.client.messages.create(**request)
        self.history.append(shop.assistant(message.content))
        calls = [block for block in message.content if block.type == "tool_use"]
        if calls:
            results = [{"type": "tool_result", "tool_use_id": c.id, "content": "ok"} for c in calls]
            self.history.append(shop.user(results))
        return [call.name for call in calls], getattr(message.content[-1], "text", "")


class ChatAgent(Agent):
    wire = "chat"

    def step(self, request):
        if self.stream:
            state = ChatCompletionStreamState()
            for chunk in self.client.chat.completions.create(**request, stream=True):
                state.handle_chunk(chunk)
            message = state.get_final_completion().choices[0].message
        else:
            message = self.client.chat.completions.create(**request).choices[0].message
        self.history.append(message.model_dump(exclude_none=True))
        calls = message.tool_calls or []
        self.history += [{"role": "tool", "tool_call_id": c.id, "content": "ok"} for c in calls]
        return [call.function.name for call in calls], message.content


class ResponsesAgent(Agent):
    wire = "responses"

    def step(self, request):
        if self.stream:
            with self.client.responses.stream(**request) as events:
                response = events.get_final_response()
        else:
            response = self.client.responses.create(**request)
        self.remember(response)
        calls = [item for item in response.output if item.type == "function_call"]
        self.history += [
            {"type": "function_call_output", "call_id": c.call_id, "output": "ok"} for c in calls
        ]
        return [call.name for call in calls], response.output_text

    def remember(self, response):
        self.history += response.output


class StoredResponsesAgent(ResponsesAgent):
    def remember(self, response):
        self.history, self.options["previous_response_id"] = [], response.id


AGENTS = [MessagesAgent, ChatAgent, ResponsesAgent, StoredResponsesAgent]
