"""Recall and savings of learned maps and of baselines, on conversations that they have not seen.

Usage: python -m benchmarks.learning DATA [RESPLITS]. Each DATA/NAME holds history.jsonl and
test.jsonl, and tools.json unless it is a scope. The product is driven through its commands.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

from benchmarks import baselines
from benchmarks.data import Split, turns_in
from benchmarks.installation import Installation
from benchmarks.tables import print_table

RECALLS = (0.95, 0.99)
RUNS = {
    "0.95, learned": ("--recall", "0.95"),
    "0.99, learned": ("--recall", "0.99"),
    "0.99, learned, semantic": ("--recall", "0.99", "--semantic"),
}
Figures = dict[str, tuple[float, float]]


def _routing(product: Installation, split: Split) -> Iterator[tuple[str, list[set[str]]]]:
    history = "\n".join(split.history)
    product.run("import", "t", "-", "--tools", split.folder / "tools.json", stdin=history)
    lines = "\n".join(json.dumps({"messages": messages}) for messages, _ in turns_in(split.test))
    for name, options in RUNS.items():
        product.run("learn", "t", *options, "--publish")
        routed = product.run("route", "t", "-", stdin=lines).splitlines()
        yield name, [set(json.loads(line)["tools"]) for line in routed]
    for name, method in baselines.METHODS.items():
        for recall, kept in zip(RECALLS, baselines.run(method, split, RECALLS), strict=True):
            yield f"{recall}, {name}", kept


def _scope(product: Installation, split: Split) -> tuple[float, float]:
    product.run("learn-scope", "t", "-", "--publish", stdin="\n".join(split.history))
    routed = product.run("route", "t", "-", stdin="\n".join(split.test)).splitlines()
    refused: dict[bool, list[bool]] = {False: [], True: []}
    for line, decision in zip(split.test, routed, strict=True):
        refused[json.loads(line)["in_scope"]].append(not json.loads(decision)["in_scope"])
    return fmean(refused[False]), fmean(refused[True])


def measure(folder: Path, seed: int) -> Figures:
    split = Split.of(folder, seed)
    with tempfile.TemporaryDirectory() as scratch:
        product = Installation(Path(scratch))
        product.apply(tenants=[{"slug": "t"}])
        if not (folder / "tools.json").exists():
            return {"Off topic / in scope refused": _scope(product, split)}
        return {name: split.score(kept) for name, kept in _routing(product, split)}


def _print(title: str, results: dict[str, list[Figures]]) -> None:
    def cell(runs: list[Figures], row: str) -> str:
        pairs = zip(*(figures[row] for figures in runs), strict=True)
        return " / ".join(f"{100 * fmean(values):.1f}" for values in pairs)

    for rows in dict.fromkeys(tuple(runs[0]) for runs in results.values()):
        alike = {name: runs for name, runs in results.items() if tuple(runs[0]) == rows}
        ordered = sorted(rows, key=lambda row: row.partition(",")[0])
        print_table(
            [title, *alike], ([row, *(cell(r, row) for r in alike.values())] for row in ordered)
        )


def _resplits(folder: Path) -> int:
    """A small set needs many to settle, and a large one takes long."""
    if sys.argv[2:]:
        return int(sys.argv[2])
    return 30 if (folder / "history.jsonl").stat().st_size < 2**20 else 5


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    folders = sorted(path.parent.resolve() for path in Path(sys.argv[1]).glob("*/history.jsonl"))
    with ProcessPoolExecutor(2) as pool:
        jobs = {
            f.name: [pool.submit(measure, f, seed) for seed in range(_resplits(f) + 1)]
            for f in folders
        }
        results = {name: [job.result() for job in started] for name, started in jobs.items()}
    print("Recall % / schema characters saved %, by the recall asked for\n")
    _print("Fixed split", {name: runs[:1] for name, runs in results.items()})
    means = {f"{name} ({len(runs) - 1})": runs[1:] for name, runs in results.items() if runs[1:]}
    _print("Mean over re-splits", means)


if __name__ == "__main__":
    main()
