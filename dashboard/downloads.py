"""Files to download."""

import csv
from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from levers.core.keyword_files import write_csv, write_xlsx
from levers.core.keyword_files.cells import guarded
from levers.models import Tenant

_CSV = "text/csv; charset=utf-8"
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def _download(name: str, content_type: str, content: bytes) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name) or ""
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})


def csv_download(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> HttpResponse:
    # Without the BOM, Excel would not take it for UTF-8.
    response = _download(f"{name}.csv", _CSV, "\ufeff".encode())
    # Quoted, or a spreadsheet that splits at semicolons could start a formula in mid-cell.
    writer = csv.writer(response, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    for row in rows:
        writer.writerow(guarded(cell.strip()) if isinstance(cell, str) else cell for cell in row)
    return response


def keyword_download(tenant: Tenant, kind: str) -> HttpResponse:
    name, live = f"{tenant.slug}-keywords.{kind}", tenant.live.composition
    if kind == "xlsx":
        return _download(name, _XLSX, write_xlsx(live))
    return _download(name, _CSV, write_csv(live, bom=True))
