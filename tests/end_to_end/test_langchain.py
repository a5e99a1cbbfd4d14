import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

NOUNS = "invoice parcel ticket refund coupon address warranty review payout licence".split()  # noqa: SIM905
VERBS = ["create", "fetch", "update", "delete", "export", "audit"]
KEYWORDS = {f"{verb}_{noun}": [noun] for noun in NOUNS for verb in VERBS}
SYSTEM = "You are the back office's assistant. Follow the handbook to the letter. " * 120


def build_agent(vendor, url, key, slug):
    def run(reference: str) -> str:
        return "done"

    tools = [
        StructuredTool.from_function(run, name=n, description=n.replace("_", " ")) for n in KEYWORDS
    ]
    options = {"api_key": key, "default_headers": {"X-Levers-Tenant": slug}, "max_retries": 0}
    if vendor == "anthropic":
        model = ChatAnthropic(model="claude-sonnet-4-6", base_url=url, **options)
        middleware = [AnthropicPromptCachingMiddleware()]
    else:
        model = ChatOpenAI(model="gpt-5.4", base_url=f"{url}/v1", stream_usage=True, **options)
        middleware = []
    return create_agent(
        model, tools, system_prompt=SYSTEM, middleware=middleware, checkpointer=InMemorySaver()
    )


def tools_run(agent, text):
    config = {"configurable": {"thread_id": "1"}}
    stream = agent.stream({"messages": [("user", text)]}, config, stream_mode="messages")
    return [message.name for message, _ in stream if message.type == "tool"]


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_an_agent_with_sixty_tools_serves_two_tenants_from_one_key(
    new_tenant, simulator, operator, vendor
):
    observed, enforced = (
        new_tenant(m, tool_trigger_keywords=KEYWORDS) for m in ("observe", "enforce")
    )
    key = observed.new_key(enforced)

    for tenant in (observed, enforced):
        agent = build_agent(vendor, tenant.url, key, tenant.slug)
        assert tools_run(agent, "Export invoice 7") == ["export_invoice"]
        assert tools_run(agent, "Audit payout 9") == ["audit_payout"]

    second_turn = 7 if vendor == "anthropic" else 6  # Messages also keeps the tool already called.
    sizes = [len(request.tool_names) for request in simulator.received]
    assert sizes == [60] * 4 + [6, 6, second_turn, second_turn]
    assert all(request.json["stream"] for request in simulator.received)
    assert len({request.body.count(b"cache_control") for request in simulator.received}) == 1
    observed.report(
        calls=4, turns=2, tool_turns=2, tool_conversations=1, recall=1, narrowed_calls=0
    )
    enforced.report(calls=4, turns=2, narrowed_calls=4)
    for tenant in (observed, enforced):
        [usage] = operator.get(f"/api/v1/costs?by=tenant&tenant={tenant.slug}").json()
        assert usage["cache_read"] > 0
        assert operator.get(f"/api/v1/tenants/{tenant.slug}/catalogue").json()["count"] == 60
