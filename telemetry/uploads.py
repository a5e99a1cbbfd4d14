"""Imports an uploaded file in the worker, where it cannot slow the gateway down."""

import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import IO

import msgspec
from django.conf import settings
from django.utils import timezone

from levers.core.tools import ToolDefinition
from levers.core.wire import MalformedError
from levers.models import Tenant
from telemetry.importing import ImportResult, import_conversations
from telemetry.models import Upload

MAX_BYTES = 200 * 1024 * 1024
MOST_PROBLEMS = 20
_GIVEN_UP_AFTER = timedelta(hours=6)


def _folder() -> Path:
    folder: Path = settings.LEVERS_DATA_DIR / "uploads"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def accept(tenant: Tenant, name: str, file: IO[bytes], tools: Sequence[ToolDefinition]) -> Upload:
    stored_as = secrets.token_hex(16)
    with (_folder() / stored_as).open("wb") as copy:
        shutil.copyfileobj(file, copy)
    definitions = msgspec.json.encode(tools).decode()
    return tenant.uploads.create(name=name[:200], stored_as=stored_as, tools=definitions)


def run_upload(upload_id: int) -> Tenant | None:
    """One that was cut short is simply run again, since importing twice adds nothing."""
    if not (upload := Upload.claim(upload_id)):
        return None
    path = _folder() / upload.stored_as
    try:
        with path.open("rb") as file:
            result = import_conversations(
                upload.tenant,
                file,
                msgspec.json.decode(upload.tools, type=list[ToolDefinition]),
                lambda done, total: upload.note(done=done, total=total),
            )
    except MalformedError as error:
        result = ImportResult(problems=[str(error)])
    except FileNotFoundError:
        result = ImportResult(problems=["The import did not finish. Upload the file again."])
    shown = [problem.replace("\0", "") for problem in result.problems[:MOST_PROBLEMS]]
    outcome = asdict(result) | {"problems": shown, "skipped": len(result.problems)}
    upload.note(result=outcome, tools="[]")
    path.unlink(missing_ok=True)
    return upload.tenant


def remove_leftovers() -> None:
    """A file is unmasked text, so it must not outlast a deleted tenant or a failing job."""
    now = timezone.now()
    awaited = Upload.objects.filter(result__isnull=True, created_at__gt=now - _GIVEN_UP_AFTER)
    names = set(awaited.values_list("stored_as", flat=True))
    for path in _folder().iterdir():
        # One that is being written has no row yet.
        with suppress(FileNotFoundError):
            if path.name not in names and path.stat().st_mtime < now.timestamp() - 60:
                path.unlink()
