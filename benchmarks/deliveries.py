"""Compares the bill that is forecast in observe with what the simulator charges under enforce.

Usage: python -m benchmarks.deliveries DATA [CONVERSATIONS], with DATA as for benchmarks.routing.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from benchmarks.routing import MAPS
from benchmarks.tables import print_table
from symfonic_site.embedding import open_installation

MODELS = {
    "claude-sonnet-4-6": "messages",
    "claude-opus-5-6": "messages",
    "gpt-5.4": "chat",
    "gpt-6.1-sol": "responses",
}
SHOWN = ("filter", "grow", "defer", "restrict", "auto")


def _measure(setting: tuple[Path, int, str, bool]) -> tuple[list[object], list[float], float, int]:
    folder, most, model, is_cached = setting
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(LEVERS_DATA_DIR=scratch, LEVERS_DATABASE_URL="")
        open_installation()
        from benchmarks.bills import Story, bills_for

        conversations = [json.loads(line)["messages"] for line in _lines(folder)][:most]
        tools = [tool["function"] for tool in json.loads((folder / "tools.json").read_bytes())]
        [settings] = yaml.safe_load((MAPS / f"{folder.name}.yaml").read_bytes())["tenants"]
        bills = bills_for(Story(conversations, tools, model, MODELS[model], is_cached), settings)
    row: list[Any] = [folder.name, model, "on" if is_cached else "off", f"{bills.observed:.2f}"]
    for name in SHOWN:
        charged = bills.charged.get(name)
        row.append("" if charged is None else f"{charged:.2f} ({bills.error(name):+.1%})")
    row[-1] += f" {bills.chosen}"
    dearer = [name for name in bills.charged if bills.forecast[name] > bills.observed * 1.0001]
    if any(bills.charged[name] <= bills.observed for name in dearer):
        print(f"Wrongly called dearer: {row[:3]} {dearer}", file=sys.stderr)
    errors = [abs(bills.error(name)) for name in bills.charged]
    return row, errors, bills.charged["auto"] / bills.cheapest - 1, len(dearer)


def _lines(folder: Path) -> Iterator[str]:
    for name in ("test.jsonl", "history.jsonl"):
        yield from (folder / name).read_text().splitlines()


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    folders = [Path(sys.argv[1]).resolve() / path.stem for path in sorted(MAPS.glob("*.yaml"))]
    most = int(sys.argv[2]) if len(sys.argv) == 3 else 150
    # Each setting gets a process, and with it a database of its own.
    with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
        results = pool.map(_measure, list(product(folders, [most], MODELS, (True, False))), 1)
    print_table(["Data", "Model", "Cache", "Every tool", *SHOWN], (row for row, *_ in results))
    worst, excess = max(e for _, errors, *_ in results for e in errors), max(r[2] for r in results)
    print(f"Largest error: {worst:.1%}. `auto` is at most {excess:.1%} over the cheapest.")
    print(f"{sum(result[3] for result in results)} deliveries were forecast to raise the bill.")
    if worst > 0.05 or excess > 0.02:
        sys.exit("That is outside 5% and 2%.")


if __name__ == "__main__":
    main()
