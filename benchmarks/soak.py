"""Two instances on PostgreSQL and Redis, 500 open streams, and random kills.

    python -m benchmarks.soak [--minutes 10] [--seed N]

It fails if a completed call is lost or doubled, a rollup is wrong, or memory grows.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

import psutil
from redis import Redis

from benchmarks.books import BALANCED, audit
from benchmarks.cluster import Cluster
from benchmarks.load import Load
from benchmarks.tables import print_table

STREAMS, CHUNK_SECONDS, OTHERS = 500, 0.08, 2
KILL_EVERY_SECONDS = (10, 30)
MOST_GROWTH = 1.05


class Soak:
    """Instance b and the beat are never killed, so that their memory can show a leak."""

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self._cluster, self._chance = cluster, random.Random(seed)
        cluster.scale_out()
        key = cluster.add_tenant()
        urls = [cluster.serve(name, "--no-worker").url for name in "ab"]
        self._worker, self._beat = cluster.run("worker"), cluster.run("beat")
        self.load = Load(urls, key, streams=STREAMS, chunk_seconds=CHUNK_SECONDS, others=OTHERS)
        [writer] = cluster.servers["b"].children("writer")
        self.watched = {
            "gateway b": psutil.Process(cluster.servers["b"].process.pid),
            "writer b": writer,
            "beat": psutil.Process(self._beat.process.pid),
        }
        self.kills = Counter[str]()
        self.samples: dict[str, list[float]] = defaultdict(list)

    def run(self, seconds: float) -> None:
        end, kill_at = time.monotonic() + seconds, time.monotonic() + KILL_EVERY_SECONDS[1]
        with self.load:
            while time.monotonic() < end:
                time.sleep(1)
                self._sample()
                if time.monotonic() > kill_at:
                    self._kill(self._chance.choice(["gateway", "writer", "worker"]))
                    kill_at = time.monotonic() + self._chance.uniform(*KILL_EVERY_SECONDS)
        self._cluster.wait_until_stored()

    def _sample(self) -> None:
        self.samples["open streams"].append(self.load.open_streams)
        outbox = self._cluster.servers["b"].health()["outbox"]
        self.samples["lag"].append(outbox["oldest_seconds"])
        for name, process in self.watched.items():
            self.samples[name].append(process.memory_info().rss / 2**20)

    def _kill(self, victim: str) -> None:
        cluster = self._cluster
        self.kills[victim] += 1
        if victim == "writer":
            for writer in cluster.servers["a"].children("writer"):
                writer.kill()
        elif victim == "worker":
            self._worker.process.kill()
            self._worker = cluster.run("worker")
        else:
            cluster.servers["a"].process.kill()
            cluster.servers["a"].process.wait()
            cluster.serve_again("a")

    def memory(self, name: str) -> list[float]:
        """The median of each fifth of the run."""
        samples = self.samples[name]
        size = len(samples) // 5
        return [median(samples[fifth * size :][:size]) for fifth in range(5)]


def report(soak: Soak, cluster: Cluster, seconds: float) -> bool:
    calls, books = len(soak.load.completed), audit(cluster["a"], soak.load.completed)
    [(stored, conversations)] = cluster["a"].sql(
        "SELECT count(*), count(DISTINCT conversation) FROM telemetry_call"
    )
    [(database,)] = cluster["a"].sql(
        "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
    )
    with Redis.from_url(cluster.redis.url) as redis:
        ledger = redis.info("memory")["used_memory_dataset"]
    streams = soak.samples["open streams"]
    figures: dict[str, object] = {
        "completed calls": f"{calls:,} ({calls / seconds:.0f} a second)",
        "stored calls, conversations": f"{stored:,}, {conversations:,}",
        "open streams, median and most": f"{median(streams):.0f}, {max(streams):.0f}",
        "kills": dict(soak.kills),
        "calls that failed": dict(soak.load.failures),
        "longest wait in b's outbox, seconds": max(soak.samples["lag"]),
        "bytes a call in PostgreSQL, in Redis": f"{database / stored:,.0f}, {ledger / stored:,.0f}",
    }
    print_table(["Measure", "Result"], [*map(list, (figures | books).items())])
    rows = [
        [name, *(f"{mib:.0f}" for mib in soak.memory(name)), f"{sum(p.cpu_times()[:2]):.0f}"]
        for name, p in soak.watched.items()
    ]
    print_table(["MiB by fifth", *"12345", "CPU seconds"], rows)
    # The first fifth is for warming up.
    is_flat = all(soak.memory(n)[-1] <= soak.memory(n)[1] * MOST_GROWTH for n in soak.watched)
    return books == BALANCED and is_flat and calls > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        soak = Soak(cluster, options.seed)
        soak.run(options.minutes * 60)
        passed = report(soak, cluster, options.minutes * 60)
    sys.exit(0 if passed else "The soak failed.")


if __name__ == "__main__":
    main()
