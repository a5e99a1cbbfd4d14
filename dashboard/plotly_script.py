"""Serves the script that ships inside the plotly package, so that no page needs a CDN."""

import gzip
from functools import cache
from importlib.metadata import distribution

from django.conf import settings
from filelock import FileLock


@cache
def script_name() -> str:
    return f"plotly-{distribution('plotly').version}.min.js"


def install_plotly() -> None:
    """Copy it among the static files, beside a compressed copy that is a third of the size."""
    target = settings.LEVERS_DATA_DIR / "static" / script_name()
    with FileLock(settings.LEVERS_DATA_DIR / "static.lock"):
        if target.exists():
            return
        source = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
        script = source.read_bytes()  # type: ignore[attr-defined]
        target.with_suffix(".js.gz").write_bytes(gzip.compress(script, compresslevel=6))
        partial = target.with_suffix(".part")
        partial.write_bytes(script)
        partial.rename(target)
