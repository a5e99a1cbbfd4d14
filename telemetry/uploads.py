"""Imports an uploaded file in the worker, where it cannot slow the gateway down."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import IO

import msgspec
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from levers.core.tools import ToolDefinition
from levers.core.wire import MalformedError
from levers.models import Tenant
from telemetry.importing import ImportResult, import_conversations
from telemetry.models import Upload

MAX_BYTES = 200 * 1024 * 1024
MOST_PROBLEMS = 20
_PART_BYTES = 1024 * 1024
_GIVEN_UP_AFTER = timedelta(hours=6)  # The file is unmasked, so a failing job must not keep it.


@transaction.atomic
def accept(tenant: Tenant, name: str, file: IO[bytes], tools: Sequence[ToolDefinition]) -> Upload:
    upload = tenant.uploads.create(name=name[:200], tools=msgspec.json.encode(tools).decode())
    while content := file.read(_PART_BYTES):
        upload.parts.create(content=content)
    return upload


def run_upload(upload_id: int) -> Tenant | None:
    """One that was cut short is simply run again, since importing twice adds nothing."""
    if not (upload := Upload.claim(upload_id)):
        return None
    with upload.attended():
        result = _import(upload)
    shown = [problem.replace("\0", "") for problem in result.problems[:MOST_PROBLEMS]]
    outcome = asdict(result) | {"problems": shown, "skipped": len(result.problems)}
    with transaction.atomic():
        upload.note(result=outcome, tools="[]")
        upload.parts.all().delete()
    return upload.tenant


def _import(upload: Upload) -> ImportResult:
    if upload.created_at < timezone.now() - _GIVEN_UP_AFTER:
        return ImportResult(problems=["The import did not finish. Upload the file again."])
    with tempfile.TemporaryFile(dir=settings.LEVERS_DATA_DIR) as file:
        for content in upload.parts.order_by("pk").values_list("content", flat=True).iterator(1):
            file.write(content)
        file.seek(0)
        try:
            return import_conversations(
                upload.tenant,
                file,
                msgspec.json.decode(upload.tools, type=list[ToolDefinition]),
                lambda done, total: upload.note(done=done, total=total),
            )
        except MalformedError as error:
            return ImportResult(problems=[str(error)])
