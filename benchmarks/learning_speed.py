"""Times learning through the command, and single decisions with the map that it made.

Usage: python -m benchmarks.learning_speed DATA, with DATA as for benchmarks.learning.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.data import Split, turns_in, varied_copies
from benchmarks.installation import MANAGE, Installation
from benchmarks.tables import percentile, print_table
from levers.core.composition import Composition
from levers.core.composition_file import load_file
from levers.core.rules import Rules
from levers.core.transcripts import read_transcript
from levers.core.wire.tool_list import read_tools
from levers.deciding import decide_now

# The data set, how many copies of its history, and the options of `learn`.
CASES: list[tuple[str, int, list[str]]] = [
    ("tau-airline", 1, ["--recall=0.95"]),
    ("sgd", 1, []),
    ("metatool", 1, []),
    ("metatool", 1, ["--semantic"]),
    ("sgd", 10, []),
    ("metatool", 12, []),
]


def _timed(product: Installation, *arguments: str) -> tuple[float, float]:
    """Seconds, and the most memory in MiB."""
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, str(MANAGE), *arguments]
    with subprocess.Popen(command, env=product.environment, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def _decisions(exported: str, split: Split) -> list[float]:
    """Microseconds for each new turn, in the order in which a gateway would meet them."""
    rules = Rules(Composition.parse(load_file(exported).tenants[0].settings))
    toolset, times = read_tools(json.dumps(split.tools).encode()).toolset, []
    for messages, _ in turns_in(split.test):
        situation = read_transcript(json.dumps({"messages": messages}).encode()).last_situation()
        started = time.perf_counter()
        decide_now(rules, situation, toolset)
        times.append((time.perf_counter() - started) * 1e6)
    return times[1:]  # The first one builds the table.


def measure(split: Split, copies: int, options: list[str]) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        product, history = Installation(Path(scratch)), list(varied_copies(split.history, copies))
        product.apply(tenants=[{"slug": "t"}])
        product.run(
            "import", "t", "-", "--tools", split.folder / "tools.json", stdin="\n".join(history)
        )
        seconds, memory = _timed(product, "learn", "t", *options)
        with_replay, _ = _timed(product, "learn", "t", *options, "--publish")
        exported = product.run("export", "t")
    times = _decisions(exported, split)
    figures = memory, len(exported) / 1000, percentile(times, 50), percentile(times, 99)
    return [
        " ".join([split.folder.name, *(f"`{option}`" for option in options)]),
        len(split.tools),
        f"{sum(1 for _ in turns_in(split.history)) * copies:,}",
        f"{seconds:.1f}",
        f"{with_replay:.1f}",
        *(f"{figure:,.0f}" for figure in figures),
    ]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1]).resolve()
    heading = ["Data", "Tools", "Turns", "`learn`, s", "With `--publish`, s", "Memory, MiB"]
    heading += ["Export, KB", "Decision median, µs", "p99, µs"]
    print_table(heading, (measure(Split.of(data / name, 0), n, more) for name, n, more in CASES))


if __name__ == "__main__":
    main()
