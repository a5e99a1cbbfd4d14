import httpx2
import pytest

from runtime.providers.base import ProviderError
from runtime.simulator import Fail, Say, Tokens
from tests.runtime.providers.kit import (
    KEY,
    URL,
    answering,
    ask,
    chat_model,
    chat_stream,
    messages_stream,
    responses_stream,
    streaming,
)


def failure(model):
    with pytest.raises(ProviderError) as raised:
        ask(model)
    return raised.value


def test_an_error_names_the_provider_status_and_message(wire, transport, simulator):
    simulator.script(Fail(429))
    error = failure(chat_model(wire, transport, name="main"))
    assert str(error) == "Provider 'main' answered 429: Simulated failure with status 429."
    assert (error.status, error.usage) == (429, None)


def test_a_passing_failure_is_retried(wire, transport, simulator):
    simulator.script(Fail(503, retry_after=0.001), Say("Back"))
    assert ask(chat_model(wire, transport, max_retries=1)).content == "Back"


@pytest.mark.parametrize(
    ("fault", "message"),
    [("break_after", "broke the connection"), ("error_after", "its reply: Simulated")],
)
def test_a_broken_stream_fails_with_its_usage(model, wire, fault, message, simulator):
    simulator.script(Say("One two three four", usage=Tokens(uncached=40), **{fault: 3}))
    error = failure(model)
    assert message in str(error)
    assert (error.usage and error.usage.uncached) == (40 if wire == "messages" else None)


def test_a_stream_that_closes_early_fails(wire):
    error = failure(chat_model(wire, streaming({"type": "ping", "choices": []})))
    assert "ended its reply early" in str(error)


def test_a_failed_response_gives_its_message_and_usage():
    fields = {"error": {"message": "It broke"}, "usage": {"input_tokens": 5}}
    error = failure(chat_model("responses", responses_stream(status="failed", **fields)))
    assert str(error).endswith("It broke")
    assert error.usage.uncached == 5


def test_a_reply_that_is_no_stream_fails(wire):
    assert "stream of events" in str(failure(chat_model(wire, answering(200, html="<p>Hi"))))


@pytest.mark.parametrize("event", ["{", {"type": "content_block_start", "choices": [7]}])
@pytest.mark.parametrize("wire", ["messages", "chat"])
def test_an_unreadable_event_fails(wire, event):
    assert "cannot be read" in str(failure(chat_model(wire, streaming(event))))


def test_a_quoted_message_is_bounded_and_holds_no_secret(wire):
    message = f"Bad {KEY} or sk-te*****789 at {URL}/v1 or 127.0.0.1:9. " + "x" * 9000
    error = failure(chat_model(wire, answering(401, json={"error": {"message": message}})))
    assert "401: Bad [hidden] or [hidden] at [hidden] or [hidden]. xx" in str(error)
    assert len(str(error)) < 600


def test_a_redirect_is_not_followed(wire):
    paths = []

    def redirect(request):
        paths.append(request.url.path)
        return httpx2.Response(307, headers={"location": "/elsewhere"})

    error = failure(chat_model(wire, httpx2.MockTransport(redirect)))
    assert "redirects are not followed" in str(error)
    assert (error.status, len(paths)) == (502, 1)


@pytest.mark.parametrize(
    ("cause", "status"), [(httpx2.ConnectError, 502), (httpx2.ReadTimeout, 504)]
)
def test_a_failed_connection_hides_the_address(wire, cause, status):
    def fail(request):
        raise cause(f"No answer from {URL}")

    error = failure(chat_model(wire, httpx2.MockTransport(fail)))
    assert error.status == status
    assert "127.0.0.1" not in str(error)


def test_a_filtered_reply_fails(wire):
    stream = {
        "messages": messages_stream(stop_reason="refusal", stop_details={"explanation": "filter"}),
        "responses": responses_stream(
            status="incomplete", incomplete_details={"reason": "content_filter"}
        ),
        "chat": chat_stream({"content": "Well"}, finish="content_filter"),
    }[wire]
    error = failure(chat_model(wire, stream))
    assert error.status == 422
    assert "declined to answer" in str(error)
    assert str(error).endswith("filter")


@pytest.mark.parametrize("wire", ["responses", "chat"])
def test_a_refusal_in_words_is_text_and_unreported_usage_is_none(wire):
    stream = {
        "responses": responses_stream(before=[{"type": "response.refusal.delta", "delta": "No."}]),
        "chat": chat_stream({"refusal": "No."}),
    }[wire]
    reply = ask(chat_model(wire, stream))
    assert (reply.content, reply.usage) == ("No.", None)
