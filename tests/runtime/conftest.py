from contextlib import closing
from functools import partial

import pytest

from runtime.ledger.file_store import FileStore
from tests import shop
from tests.paths import GatewayPath, RuntimePath


@pytest.fixture
def gateway(tmp_path):
    with closing(FileStore(tmp_path / "ledger.db")) as ledger:
        yield partial(GatewayPath, ledger)


@pytest.fixture(params=["gateway", "runtime"])
def either(request, gateway):
    """Makes a path of each kind, in the format that the test names."""
    return gateway if request.param == "gateway" else RuntimePath


@pytest.fixture(params=shop.FORMATS)
def any_path(request, either):
    return partial(either, request.param)
