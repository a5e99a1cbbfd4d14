"""Times how long a switch takes to reach the gateway, and a call to reach the routing page."""

import tempfile
import time
from itertools import cycle
from pathlib import Path

from benchmarks.installation import Installation
from benchmarks.tables import percentile, print_table

ROUNDS = 30
_TOOLS = [{"type": "function", "function": {"name": "get_weather"}}]
_CALL = {"model": "gpt-5.4", "messages": [{"role": "user", "content": "What is weather?"}]}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        product = Installation(Path(scratch))
        keywords = {"get_weather": ["forecast"]}
        tenant = {"slug": "t", "default_provider": "simulator", "tool_trigger_keywords": keywords}
        product.apply(tenants=[tenant])
        key = {"x-api-key": product.run("key", "t").strip()}
        with product.serving() as server:
            client, calls, switches, pages = server.sign_in(), 0, [], []
            for _, mode in zip(range(ROUNDS), cycle(["enforce", "observe"])):
                started = time.perf_counter()
                client.patch(
                    "/api/v1/tenants/t/modes", json={"tool_routing_mode": mode}
                ).raise_for_status()
                while True:
                    reply = client.post(
                        "/v1/chat/completions", json=_CALL | {"tools": _TOOLS}, headers=key
                    )
                    calls += 1
                    # The simulator calls the tool whenever it is offered.
                    if ("get_weather" in reply.raise_for_status().text) == (mode == "observe"):
                        break
                    time.sleep(0.01)
                switches.append(time.perf_counter() - started)
                started = time.perf_counter()
                while f"all {calls:,} turn" not in client.get("/tenants/t/").text:
                    time.sleep(0.01)
                pages.append(time.perf_counter() - started)
    delays = {"A switch reaches the gateway": switches, "A call reaches the page": pages}
    rows = ([name, f"{percentile(s, 50):.2f}", f"{max(s):.2f}"] for name, s in delays.items())
    print_table(["Delay", "Median, s", "Longest, s"], rows)


if __name__ == "__main__":
    main()
