"""Users' text stays text, in every page, chart and spreadsheet."""

import csv
import io

from tests.dashboard.site import furnish, routes

MARKUP = "=<img src=x>"
QUERIES = ("", "?by=model", "?by=procedure&procedure==<img src=x>", "?by=tenant", "?q==<img src=x>")


def test_no_page_or_chart_reads_markup(traffic, admin_client, django_user_model):
    site = furnish(traffic, django_user_model, "zebra", MARKUP, f"{MARKUP} said")
    site.tenant.drafts.update(owner=django_user_model.objects.get(username="admin"))
    as_text, in_charts = set(), set()
    for route in routes():
        for query in QUERIES if not route.startswith("/api/") else ():
            page = admin_client.get(route.format(**site.parameters) + query)
            if "html" not in page.get("Content-Type", ""):
                continue
            figures = str(page.context and page.context.get("charts"))
            assert "<img src=x" not in page.text + figures, route
            as_text |= {route} if "&lt;img src=x&gt;" in page.text else set()
            in_charts |= {route} if "&lt;img src=x&gt;" in figures else set()
    assert (len(as_text) >= 30, len(in_charts) >= 5) == (True, True)


def test_no_export_holds_a_formula(traffic, admin_client, django_user_model):
    furnish(traffic, django_user_model, "zebra", MARKUP, "said")
    exports = [f"/costs/?export=groups&by={by}" for by in ("tenant", "model", "procedure")]
    for path in [*exports, "/audit/?export=csv", "/tenants/zebra/keywords/export.csv"]:
        text = admin_client.get(path).content.decode("utf-8-sig")
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert any(cell.startswith(f"'{MARKUP}") for cell in cells), path
        assert not any(cell.startswith("=") for cell in cells), path
