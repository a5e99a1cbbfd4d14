"""Real processes, a real PostgreSQL and a real Redis, which these tests start and break."""

import pytest

from benchmarks.cluster import Cluster
from benchmarks.servers import Postgres, new_database


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


@pytest.fixture(scope="module")
def _postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(_postgres):
    return new_database(_postgres.url)
