import json
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from dashboard.formats import dollars, percent
from dashboard.verdicts import verdict_line
from dashboard.wording import OBSTACLES
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand, replay_with_progress
from telemetry.forecast.stored import remake_forecast
from telemetry.outbox import Outbox
from telemetry.readiness import routing_readiness
from telemetry.report import Report, build_report
from telemetry.sink import store_events
from telemetry.writer import drain


class Command(LeversCommand):
    help = "Print a tenant's totals, and the evidence for its live version."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, tenant: str, as_json: bool, **options: Any) -> None:
        target = get_tenant(tenant)
        drain(Outbox(), store_events)
        replay_with_progress(target)
        forecast = remake_forecast(target)
        readiness = routing_readiness(target, forecast)
        report = build_report(target, forecast, readiness)
        if as_json:
            self.stdout.write(json.dumps(asdict(report), indent=2))
            return
        mode, share = report.tool_routing_mode, report.enforced_share
        reach = f" for {share:.0%} of conversations" if 0 < share < 1 else ""
        self.stdout.write(f"{tenant}, version {report.version}, routing {mode}{reach}")
        for label, value in _rows(report):
            self.stdout.write(f"  {label:<22}{value}")
        self.stdout.write(verdict_line(readiness))


def _rows(report: Report) -> list[tuple[str, str]]:
    def noted(**counts: int) -> str:
        notes = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
        return f" ({', '.join(notes)})" if notes else ""

    pricing = noted(calls_unpriced=report.unpriced_calls, calls_estimated=report.estimated_calls)
    left_out = noted(enforced=report.enforced_turns, not_replayable=report.unreplayable_turns)
    bound = f"at least {percent(report.recall_lower)} with 95% confidence"
    return [
        ("Calls", f"{report.calls:,}{noted(simulated=report.simulated_calls)}"),
        ("Cost", dollars(report.cost_usd) + pricing),
        ("Turns", f"{report.turns:,}{left_out}"),
        *([("Expired or erased", f"{report.gone_turns:,} more")] if report.gone_turns else []),
        (
            "Tool-using turns",
            f"{report.tool_turns:,} in {report.tool_conversations:,} conversations",
        ),
        ("Missed turns", f"{report.missed_turns:,}"),
        (
            "Recall",
            f"{percent(report.recall)}, {bound}" if report.tool_turns else "no evidence yet",
        ),
        (
            "Schema tokens saved",
            f"{percent(report.schema_tokens_saved_share)} (before cache effects)",
        ),
        ("Net saving", f"{dollars(report.net_saving_usd)} (an estimate, net of the cache)"),
        *(
            ("Never narrowed", f"{count:,} calls. {OBSTACLES[obstacle]}")
            for obstacle, count in report.calls_sent_whole.items()
        ),
    ]
