"""What the tenant paid, and what each delivery and lever would have made of that."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.formats import dollars
from dashboard.pages.shell import render_page
from dashboard.wording import DELIVERIES
from levers.models import Tenant
from telemetry.forecast import traffic
from telemetry.forecast.bills import Forecast
from telemetry.tasks import forecast_now_or_soon


@require_safe
def savings(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    forecast, chosen = forecast_now_or_soon(tenant), tenant.live.composition.tool_delivery
    shown = forecast or Forecast()
    rows = [
        {
            "name": name,
            "what": what,
            "is_possible": name in ("auto", *shown.possible_deliveries),
            "bill": shown.bill(name),
            "saving": shown.net_saving(name),
            "monthly": shown.monthly(shown.net_saving(name)),
            "narrowed": shown.narrowed_calls(name),
        }
        for name, what in DELIVERIES.items()
    ]
    bars = [("Paid" if shown.days else "As imported", shown.paid), ("Levers off", shown.levers_off)]
    bars += [
        (name, shown.bill(name))
        for name, row in zip(DELIVERIES, rows, strict=True)
        if row["is_possible"]
    ]
    return render_page(
        request,
        "savings",
        tenant,
        forecast=forecast,
        chosen=chosen,
        rows=rows,
        models=[
            (bills, bills.delivery_for(chosen), bills.bill_for(chosen)) for bills in shown.models
        ],
        assumed=traffic,
        has_simulated=tenant.calls.order_by("-id").values_list("simulated", flat=True).first(),
        charts={"bills": charts.ranking(bars, charts.BLUE, dollars)} if shown.priced else None,
    )
