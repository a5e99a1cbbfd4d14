import os
import stat
from contextlib import closing

import pytest

from symfonic_site import data_folder
from symfonic_site.environment import Environment
from telemetry.outbox import Outbox


@pytest.fixture(autouse=True)
def _careless_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def prepare(folder, **settings):
    return data_folder.prepare(Environment(data_dir=folder, **{"database_url": ""} | settings))


def open_to_others(folder):
    return [p.name for p in folder.iterdir() if p.stat().st_mode & 0o077 and p.suffix != ".lock"]


def test_a_new_folder_is_private(tmp_path):
    prepare(tmp_path / "new")
    assert open_to_others(tmp_path) == []


def test_in_a_shared_folder_the_files_are_private_and_the_folder_is_left_alone(tmp_path):
    tmp_path.chmod(0o755)
    prepare(tmp_path)
    with closing(Outbox(tmp_path / data_folder.OUTBOX)):
        assert (tmp_path / "outbox.sqlite3-wal").exists()
        assert open_to_others(tmp_path) == []
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_files_that_a_copy_opened_up_are_closed_again_and_no_others(tmp_path):
    for name in ("levers.sqlite3", "levers.sqlite3-wal", "secret_key", "notes.txt"):
        (tmp_path / name).write_text("kept")
    (tmp_path / "queue").mkdir()
    assert prepare(tmp_path) == "kept"
    assert open_to_others(tmp_path) == ["notes.txt"]


def test_a_given_secret_key_is_not_written_down(tmp_path):
    assert prepare(tmp_path, secret_key="given") == "given"
    assert not (tmp_path / "secret_key").exists()
