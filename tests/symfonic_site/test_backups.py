"""What a backup or restore refuses. tests/production/ runs both against a real server."""

import io
import json
import sqlite3
import subprocess
from contextlib import closing, redirect_stdout
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from symfonic_site.backups import postgres
from symfonic_site.backups.manifest import BackupError
from symfonic_site.backups.restoring import restore_backup


@pytest.fixture(autouse=True)
def _as_on_sqlite(db, monkeypatch):
    """What is copied here is a file of the test's own, whatever database holds the users."""
    monkeypatch.setattr(connection, "vendor", "sqlite")


@pytest.fixture
def source(tmp_path, settings):
    folder = settings.LEVERS_DATA_DIR = tmp_path / "source"
    folder.mkdir()
    with closing(sqlite3.connect(folder / "levers.sqlite3")) as database:
        database.executescript(
            "PRAGMA secure_delete=OFF; CREATE TABLE t (text);"
            "INSERT INTO t VALUES ('kept'), ('erased'); DELETE FROM t WHERE text = 'erased'"
        )
    return folder


@pytest.fixture
def backup(source, tmp_path, admin_user):
    call_command("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@pytest.fixture
def target(backup, tmp_path, settings):
    settings.LEVERS_DATA_DIR = tmp_path / "target"
    settings.LEVERS_DATA_DIR.mkdir()
    return settings.LEVERS_DATA_DIR


def restore(content, accepts_other_key=False):
    restore_backup(io.BytesIO(content), accepts_other_key=accepts_other_key)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def with_manifest(backup, **changes):
    copy = io.BytesIO()
    with ZipFile(backup) as original, ZipFile(copy, "w") as changed:
        members = {name: original.read(name) for name in original.namelist()}
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | changes)
        for name, content in members.items():
            changed.writestr(name, content)
    return copy.getvalue()


def test_a_backup_is_private_and_holds_no_erased_text(backup, source):
    assert backup.stat().st_mode & 0o777 == 0o600
    assert b"erased" in (source / "levers.sqlite3").read_bytes()
    with ZipFile(backup) as archive:
        copy = archive.read("levers.sqlite3")
    assert (b"kept" in copy, b"erased" in copy) == (True, False)


def test_a_backup_replaces_no_file(backup):
    with pytest.raises(CommandError, match="already exists"):
        call_command("backup", backup)


def test_an_empty_installation_is_taken_for_a_wrong_setting(db, source, tmp_path):
    with pytest.raises(CommandError, match="no tenants or people"):
        call_command("backup", tmp_path / "backup.zip")


def test_a_backup_that_fails_leaves_nothing(source, tmp_path, admin_user):
    (source / "outbox.sqlite3").write_text("not a database")
    with pytest.raises(CommandError, match=r"outbox\.sqlite3 cannot be copied"):
        call_command("backup", tmp_path / "backup.zip")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("name", ["levers.sqlite3", "levers.sqlite3-wal", "outbox.sqlite3"])
def test_a_restore_replaces_no_data(backup, target, name):
    (target / name).write_text("data")
    with pytest.raises(BackupError, match=f"already has {name}"):
        restore(backup.read_bytes())
    assert contents(target) == {name: b"data"}


def test_a_secret_key_that_was_there_is_kept(backup, target, settings):
    (target / "secret_key").write_text("another")
    restore(backup.read_bytes())
    assert (target / "secret_key").read_text() == settings.SECRET_KEY
    assert [path.read_text() for path in target.glob("secret_key.replaced-*")] == ["another"]


def test_wherever_a_backup_is_damaged_it_is_refused_or_still_right(backup, target):
    whole = backup.read_bytes()
    restore(whole)
    right, refused = contents(target), 0
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]
        for broken in (flipped, whole[:place]):
            for path in target.iterdir():
                path.unlink()
            try:
                restore(broken)
            except BackupError as error:
                refused += "damaged" in str(error)
                assert contents(target) == {}
            else:
                assert contents(target) == right
    assert refused > len(whole) / 7


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"migrations": [["levers", "0999_later"]], "version": "9.0"}, "9.0 or later"),
        ({"files": ["levers.pgdump"]}, "of PostgreSQL"),
        ({"format": 2}, "no backup that `backup` made"),
    ],
)
def test_a_backup_that_does_not_fit_is_refused(backup, target, changes, cause):
    with pytest.raises(BackupError, match=cause):
        restore(with_manifest(backup, **changes))
    assert contents(target) == {}


def test_a_given_secret_key_stays_out_and_is_asked_for(
    source, tmp_path, admin_user, settings, monkeypatch
):
    monkeypatch.setenv("LEVERS_SECRET_KEY", settings.SECRET_KEY)
    call_command("backup", backup := tmp_path / "backup.zip")
    monkeypatch.delenv("LEVERS_SECRET_KEY")
    settings.SECRET_KEY, settings.LEVERS_DATA_DIR = "another", tmp_path / "target"
    settings.LEVERS_DATA_DIR.mkdir()
    with pytest.raises(BackupError, match="Set LEVERS_SECRET_KEY"):
        restore(backup.read_bytes())
    restore(backup.read_bytes(), accepts_other_key=True)
    assert list(contents(settings.LEVERS_DATA_DIR)) == ["levers.sqlite3"]


def test_it_goes_through_a_redirect_and_a_pipe(source, tmp_path, admin_user, settings, monkeypatch):
    piped = tmp_path / "piped.zip"
    with piped.open("w") as output, redirect_stdout(output):
        piped.chmod(0o644)
        call_command("backup", "-")
    assert piped.stat().st_mode & 0o777 == 0o600
    settings.LEVERS_DATA_DIR = tmp_path
    with subprocess.Popen(["cat", piped], stdout=subprocess.PIPE, text=True) as cat:
        monkeypatch.setattr("sys.stdin", cat.stdout)
        call_command("restore", "-")
    assert b"kept" in (tmp_path / "levers.sqlite3").read_bytes()


def test_a_missing_pg_dump_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BackupError, match="pg_dump was not found"):
        postgres.dump(tmp_path / "dump")
