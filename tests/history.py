"""Generated conversations of the shop, regular enough to learn from, and maps written by hand."""

import random

from tests import shop

ASKS = {
    "get_order": ["where is my parcel", "has the parcel shipped", "track the delivery"],
    "issue_refund": ["I want my money back", "reimburse the charge", "return the money"],
    "restart_service": ["reboot the server", "the server hangs", "bounce the daemon"],
    "mysql_query": ["count the rows", "select from the table", "how big is the table"],
    "draw_chart": ["plot the sales", "画一张销售图表", "plot a histogram"],
}
CHAT = ["thanks, goodbye", "lovely, thanks", "goodbye then"]
OFFER = "Shall I cancel the subscription?"
OFF_TOPIC = ["a poem about", "a recipe with", "the weather over", "a joke about"]
_FILLERS = ["today", "quickly", "again", "soon", "kindly", "first", "tomorrow", "now"]
_THINGS = ["apples", "rivers", "tigers", "planets", "violins", "castles", "glaciers"]


def conversations(count=300, seed=0, noise=0.0, label="c"):
    """With `noise`, that share of them call a tool at random, and say a word of their own."""
    chance = random.Random(seed)
    for number in range(count):
        tool = chance.choice([*ASKS, "cancel_order"])
        filler, name = " ".join(chance.sample(_FILLERS, 2)), f"{label}{number}"
        if tool == "cancel_order":
            messages = [shop.user(f"the subscription bores me {filler}"), shop.assistant(OFFER)]
            yield {"id": name, "messages": messages + shop.transcript(0, "yes", tool)["messages"]}
            continue
        text = f"{chance.choice(ASKS[tool])} {filler}"
        if chance.random() < noise:
            text, tool = f"{text} {chance.choice(_THINGS)}", chance.choice(list(ASKS))
        record = shop.transcript(name, text, tool)
        record["messages"] += [shop.user(chance.choice(CHAT)), shop.assistant("Bye.")]
        yield record


def scope_lines(count=200):
    asks = [ask for phrases in ASKS.values() for ask in phrases]
    chance, lines = random.Random(0), []
    for number in range(count):
        filler = f"{' '.join(chance.sample(_FILLERS, 2))} {number}"
        lines.append({"text": f"{chance.choice(asks)} {filler}", "in_scope": True})
        aside = f"{chance.choice(OFF_TOPIC)} {chance.choice(_THINGS)} {filler}"
        lines.append({"text": aside, "in_scope": False})
    return lines


def map_of(tools, cutoff=-3.0, **more):
    """A tool is kept from a chance of 5%, which a weight of 9 gives it and nothing else does."""
    point = {"target": 0.99, "cutoff": cutoff, "recall": 0.99, "saved": 0.5}
    weights = {"tools": tools, "no_tool": {"base": 5, "message": "thanks:3"}}
    return {"turns": 500, "tool_turns": 300, "curve": [point], "weights": weights} | more


def small_map(tool, term):
    return map_of({tool: {"message": f"{term}:9"}})
