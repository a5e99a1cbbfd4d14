"""A stdio server of the 2025 protocol, without the SDK, so that it starts fast and can misbehave.

Its argument is a file that holds its mode, which a test may change. Each start is logged beside it.
"""

import json
import os
import sys
import time
from pathlib import Path

mode = Path(sys.argv[1])
with mode.with_name("starts").open("a") as starts:
    print(os.getpid(), file=starts)


def answer(method, params):
    if mode.read_text() == "exit":
        sys.exit(3)
    while mode.read_text() == "hang":
        time.sleep(0.01)
    if method == "initialize":
        about = {"name": "older", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        page = int(params.get("cursor", 1))
        schema = {"type": "string" if mode.read_text() == "invalid" else "object"}
        tools = [{"name": f"{mode.read_text()}.{page}", "inputSchema": schema}]
        has_more = page < 3 or mode.read_text() == "endless"
        return {"tools": tools} | ({"nextCursor": str(page + 1)} if has_more else {})
    if method == "tools/call":
        return {"content": [{"type": "text", "text": str(os.getpid())}]}
    return None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
while mode.read_text() == "stubborn":
    time.sleep(0.01)
