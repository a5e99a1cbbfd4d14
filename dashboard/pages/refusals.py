"""What the levers refused, stopped or forced, for all tenants or for one."""

from django.db.models.fields.json import KT
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.access import READ_TEXT, actor_of
from dashboard.pages.ranges import axis_for, chosen_span, range_context, url_of
from dashboard.pages.shell import asked, page_of_events, render_page
from dashboard.wording import KINDS
from levers.core.refusals import CAUSES
from levers.models import Tenant
from telemetry.models import Refusal, Turn
from telemetry.refusals import RefusalQuery
from telemetry.selections import SelectionQuery

ROWS_PER_PAGE = 25
MOST_PROCEDURES = 50
_COLOURS = (
    *(charts.ORANGE, charts.RED, charts.PINK, charts.BLUE, charts.GREEN),
    *(charts.YELLOW, charts.SLATE, charts.GREY, charts.SKY),
)


@require_safe
def refusals(request: HttpRequest, tenant: Tenant | None = None) -> HttpResponse:
    span = chosen_span(request, tenant)
    query = RefusalQuery(span, asked(request, "kind", KINDS), asked(request, "cause", CAUSES))
    counts = query.by_step()
    series = {
        (label, colour): [counts[step, code] for step in span.steps]
        for (code, label), colour in zip(KINDS.items(), _COLOURS, strict=True)
    }
    page = page_of_events(request, query.rows(), counts.total(), ROWS_PER_PAGE)
    by_kind = [url_of("refusals", tenant, kind=kind, cause=query.cause) for kind in KINDS]
    narrowed = url_of("refusals", tenant, kind=query.kind, cause=query.cause)
    return render_page(
        request,
        "refusals",
        tenant or "Refusals",
        **range_context(request, span),
        query=query,
        kinds=KINDS,
        all_causes={code: summary for code, (summary, _) in CAUSES.items()},
        causes=query.by_cause(),
        page=page,
        gone=counts.total() - page.paginator.count,
        rows=_with_messages(request, list(page)),
        charts={"refusals": axis_for(span, tenant, narrowed).bars(series, urls=by_kind)},
    )


def _with_messages(request: HttpRequest, rows: list[Refusal]) -> list[tuple[Refusal, str | None]]:
    readable = [row.turn for row in rows if actor_of(request).may(READ_TEXT, row.tenant)]
    said = dict(Turn.objects.filter(pk__in=readable).values_list("pk", KT("situation__message")))
    return [(row, said.get(row.turn)) for row in rows]


@require_safe
def selections(request: HttpRequest, tenant: Tenant | None = None) -> HttpResponse:
    query = SelectionQuery(span := chosen_span(request, tenant))
    steps, procedures = query.by_step(), list(query.by_procedure().items())[:MOST_PROCEDURES]
    series = {
        ("Honoured", charts.BLUE): [step.honoured for step in steps],
        ("Ignored", charts.RED): [step.ignored for step in steps],
        ("No reply", charts.GREY): [step.unanswered for step in steps],
    }
    total = sum(step.selections for step in steps)
    page = page_of_events(request, query.rows(), total, ROWS_PER_PAGE)
    busiest = [(name, totals.selections) for (_, name), totals in procedures[:8]]
    return render_page(
        request,
        "selections",
        tenant or "Refusals",
        **range_context(request, span),
        procedures=procedures,
        page=page,
        gone=total - page.paginator.count,
        charts={
            "selections": axis_for(span, tenant, url_of("turns", tenant, kind="forced")).bars(
                series
            ),
            "procedures": charts.ranking(busiest, charts.BLUE),
        },
    )
