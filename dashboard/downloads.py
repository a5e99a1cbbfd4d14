"""Files to download."""

import csv
from collections.abc import Iterable, Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from levers.core.keyword_files.cells import guarded


def download(name: str, content_type: str, content: bytes = b"") -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name) or ""
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})


def csv_download(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> HttpResponse:
    # Without the BOM, Excel would not take it for UTF-8.
    response = download(f"{name}.csv", "text/csv; charset=utf-8", "\ufeff".encode())
    # Quoted, or a spreadsheet that splits at semicolons could start a formula in mid-cell.
    writer = csv.writer(response, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    for row in rows:
        writer.writerow(guarded(cell.strip()) if isinstance(cell, str) else cell for cell in row)
    return response
