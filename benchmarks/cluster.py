"""Throwaway instances with one tenant, in front of the mock provider. The tests use it too."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from benchmarks import mock_provider
from benchmarks.installation import Installation, Running, Server
from benchmarks.servers import Postgres, Redis, new_database
from benchmarks.workload import FORCING, keyword_map

METRICS_TOKEN = "metrics-token"


class Cluster(ExitStack):
    """Each name has a data folder of its own, as on a machine of its own."""

    def __init__(self, folder: Path, environment: Mapping[str, str] = {}) -> None:
        super().__init__()
        self._folder, self.servers = folder, dict[str, Server]()
        self._options: dict[str, tuple[str, ...]] = {}
        self.environment = {"MOCK_KEY": "mock-key", "LEVERS_METRICS_TOKEN": METRICS_TOKEN}
        self.environment |= environment

    def scale_out(self) -> None:
        self.postgres, self.redis = self.enter_context(Postgres()), self.enter_context(Redis())
        self.environment |= {
            "LEVERS_DATABASE_URL": new_database(self.postgres.url),
            "LEVERS_BROKER_URL": self.redis.url,
            "LEVERS_SECRET_KEY": "shared by all the instances",
        }

    def __getitem__(self, name: str) -> Installation:
        return Installation(self._folder / name, self.environment)

    def add_tenant(self, slug: str = "load", **settings: object) -> str:
        """With routing enforced and forcing on. Returns its key."""
        providers = mock_provider.entries(self.enter_context(mock_provider.running()))
        routing = {"tool_routing_mode": "enforce", "tool_trigger_keywords": keyword_map(18)}
        tenant = {"slug": slug} | routing | FORCING | settings
        self["a"].apply(providers=providers, tenants=[tenant])
        return self["a"].run("key", slug).strip()

    def serve(self, name: str, *options: str) -> Server:
        self._options[name] = options
        self.servers[name] = self.enter_context(self[name].serving("serve", *options))
        return self.servers[name]

    def serve_again(self, name: str) -> Server:
        return self.serve(name, *self._options[name], "--port", self.servers[name].port)

    def run(self, command: str) -> Running:
        return self.enter_context(self[command].running(command))

    def wait_until_stored(self, patience: float = 120) -> None:
        deadline = time.monotonic() + patience
        while any(server.health()["outbox"]["waiting"] for server in self.servers.values()):
            if time.monotonic() > deadline:
                raise TimeoutError("The outbox did not empty")
            time.sleep(0.2)
