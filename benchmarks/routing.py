"""Imports public conversations, and checks the product's evidence against a count of our own.

Usage: python -m benchmarks.routing DATA, where DATA/NAME holds tools.json, history.jsonl and
test.jsonl for each map in benchmarks/maps.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.data import turns_in
from benchmarks.installation import Installation
from benchmarks.tables import print_table

MAPS = Path(__file__).with_name("maps")


def measure(folder: Path, scratch: Path) -> tuple[list[object], list[object]]:
    name, product = folder.name, Installation(scratch)
    files = [folder / "history.jsonl", folder / "test.jsonl"]
    turns = [turn for file in files for turn in turns_in(file.read_text().splitlines())]
    lines = "".join(json.dumps({"messages": messages}) + "\n" for messages, _ in turns)
    # Imported before there is a map, so that the evidence has to come from a replay.
    product.apply(tenants=[{"slug": name}])
    marks = [time.perf_counter()]
    for file in files:
        product.run("import", name, file, "--tools", folder / "tools.json")
    marks.append(time.perf_counter())
    product.run("apply", MAPS / f"{name}.yaml")
    marks.append(time.perf_counter())
    report = json.loads(product.run("report", name, "--json"))
    marks.append(time.perf_counter())
    routed = product.run("route", name, "-", stdin=lines).splitlines()
    marks.append(time.perf_counter())
    with product.serving() as server:
        page = server.sign_in().get(f"/tenants/{name}/").text

    kept = [set(json.loads(line)["tools"]) for line in routed]
    used = [needed <= tools for (_, needed), tools in zip(turns, kept, strict=True) if needed]
    recall, missed = sum(used) / len(used), used.count(False)
    counted = (f"{recall:.1%}", f"{missed:,}")
    shown = tuple(re.findall(r'id="(?:recall|missed-turns)">([^<]+)<', page))
    reported = (f"{report['recall']:.1%}", f"{report['missed_turns']:,}")
    if not counted == shown == reported or report["tool_turns"] != len(used):
        sys.exit(f"{name}: counted {counted}, the page shows {shown}, report gives {reported}")
    lower, saved = report["recall_lower"], report["schema_tokens_saved_share"]
    quality: list[object] = [name, f"{len(turns):,}", f"{len(used):,}", *reversed(counted)]
    seconds = [f"{marks[i + 1] - marks[i]:.1f}" for i in (0, 2, 3)]
    return [*quality, f"{lower:.1%}", f"{saved:.1%}"], [name, *seconds]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = []
    for path in sorted(MAPS.glob("*.yaml")):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(measure(Path(sys.argv[1]).resolve() / path.stem, Path(scratch)))
    heading = ["Data", "Turns", "Tool-using", "Missed", "Recall", "Lower bound", "Tokens saved"]
    print_table(heading, (quality for quality, _ in results))
    print_table(
        ["Data", "`import`, s", "`report`, s", "`route`, s"], (speed for _, speed in results)
    )
    print("The page, `report` and the separate count over `route` agree.")


if __name__ == "__main__":
    main()
