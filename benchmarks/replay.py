"""Times an import, a draft's replay and the forecast on a large history, through the commands.

Usage: python -m benchmarks.replay DATA, with DATA as for benchmarks.routing.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.data import Split, varied_copies
from benchmarks.installation import Installation
from benchmarks.routing import MAPS
from benchmarks.tables import print_table

COPIES = 10


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve() / "sgd"
    [tenant] = yaml.safe_load((MAPS / "sgd.yaml").read_bytes())["tenants"]
    tenant["model"] = {"model_name": "claude-opus-5-6"}
    draft = json.dumps({"tenants": [tenant | {"always_include_tools": ["Weather_1_GetWeather"]}]})
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        product, file = Installation(Path(scratch)), Path(scratch, "history.jsonl")
        file.write_text("\n".join(varied_copies(Split.of(folder, 0).history, COPIES)))
        product.apply(tenants=[tenant])
        commands: dict[str, list[object]] = {
            "`import`": ["import", "sgd", file, "--tools", folder / "tools.json"],
            "`report`, which makes the forecast": ["report", "sgd", "--json"],
            "`apply --dry-run`, which replays a draft with costs": ["apply", "-", "--dry-run"],
        }
        for name, arguments in commands.items():
            started = time.perf_counter()
            output = product.run(*arguments, stdin=draft)
            rows.append([name, f"{time.perf_counter() - started:.1f}"])
        print(output)
    print_table(["Command", "Seconds"], rows)


if __name__ == "__main__":
    main()
