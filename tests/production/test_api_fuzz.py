"""Seeded requests to every operation of the API, on each database."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from dashboard.api import api
from tests.production.fuzzing.generating import requests_for

SENDING = Path(__file__).parent / "fuzzing" / "sending.py"


@pytest.fixture(scope="module")
def requests_file(tmp_path_factory):
    """Generating is slow, so both databases get the same requests."""
    served = json.loads(json.dumps(api.get_openapi_schema()))  # As /api/v1/openapi.json has it.
    path = tmp_path_factory.mktemp("fuzzing") / "requests"
    path.write_bytes(pickle.dumps(list(requests_for(served))))
    return path


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_no_request_makes_the_api_fail(database, requests_file, request):
    """In a process of its own, as Django chooses its database at start-up."""
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else ""
    given = {"TEST_DATABASE_URL": url, "FUZZ_REQUESTS": str(requests_file), "FUZZ_VENDOR": database}
    options = "--quiet --tb=short --show-capture=no --disable-plugin-autoload -p django -p xdist"
    command = [sys.executable, "-m", "pytest", SENDING, *options.split()]
    assert subprocess.run(command, env=os.environ | given, check=False).returncode == 0
