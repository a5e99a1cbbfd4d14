"""Plotly figures, as plain data. As `plotly` objects they would cost more than the page."""

import html
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from telemetry.models import Grain
from telemetry.rollups import start_of

Figure = dict[str, Any]
Series = Mapping[tuple[str, str], Sequence[float | None]]  # By name and colour.

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, GREEN = "#0072B2", "#009E73"
ORANGE, RED, PINK, GREY = "#E69F00", "#D55E00", "#CC79A7", "#9CA3AF"
SKY, YELLOW, SLATE = "#56B4E9", "#D9CB2B", "#5B6472"
_STEP: dict[str, timedelta] = {Grain.HOUR: timedelta(hours=1), Grain.DAY: timedelta(days=1)}


class TimeAxis:
    """Every hour or day from `since` until now, so that a quiet one shows as a gap."""

    def __init__(self, since: datetime, grain: str) -> None:
        self.grain, self._step = grain, _STEP[grain]
        first = start_of(since, grain)
        count = (datetime.now(UTC) - first) // self._step + 1
        self.starts = [first + index * self._step for index in range(count)]
        self._span = [_stamp(first - self._step / 2), _stamp(self.starts[-1] + self._step / 2)]

    def bars(self, series: Series, *, money: bool = False) -> Figure:
        traces = [
            {"type": "bar", "name": name, "y": values, "marker": {"color": colour}}
            for (name, colour), values in series.items()
            if any(values)
        ]
        tallest = max(map(_total, zip(*series.values(), strict=True)), default=0)
        if money:
            axis: Figure = {"tickformat": "$,~g", "hoverformat": "$,.4f"}
        else:
            axis = {"hoverformat": ",d"} | ({"dtick": 1} if tallest < 6 else {})
        return self._figure(traces, axis)

    def shares(self, name: str, values: Sequence[float | None], target: float) -> Figure:
        line = {"type": "scatter", "name": name, "y": values, "mode": "lines+markers"}
        goal = {"type": "scatter", "name": "Target", "x": self._span, "y": [target] * 2}
        traces: list[Figure] = [
            line | {"line": {"color": BLUE}, "cliponaxis": False},
            goal | {"mode": "lines", "line": {"color": GREY, "dash": "dash"}, "hoverinfo": "skip"},
        ]
        lowest = min([target, *(value for value in values if value is not None)])
        axis = {"tickformat": ".0%", "hoverformat": ".1%", "range": [max(0, lowest - 0.05), 1.005]}
        return self._figure(traces if any(v is not None for v in values) else [], axis)

    def _figure(self, traces: list[Figure], y_axis: Figure) -> Figure:
        times = [_stamp(start) for start in self.starts]
        # Plotly guesses a bar's width from its neighbours, which a lone bar does not have.
        width = {"width": self._step.total_seconds() * 800}
        return {
            "data": [{"x": times} | t | (width if t["type"] == "bar" else {}) for t in traces],
            "layout": {
                "barmode": "stack",
                "hovermode": "x unified",
                "showlegend": True,
                "xaxis": {"type": "date", "range": self._span, "showgrid": False},
                "yaxis": y_axis,
            },
        }


def _stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%d %H:%M")


def _total(values: Sequence[float | None]) -> float:
    return sum(value or 0 for value in values)


def ranking(
    values: Sequence[tuple[str, float]], colour: str, shown: Callable[[float], str] = "{:,}".format
) -> Figure:
    """Horizontal bars, largest first. The labels are users' text, and Plotly would read markup."""
    positions = list(range(len(values)))
    labels = [html.escape(_shortened(label), quote=False) for label, _ in values]
    bar = {
        "type": "bar",
        "orientation": "h",
        "y": positions,
        "x": [value for _, value in values],
        "marker": {"color": colour},
        "text": [html.escape(shown(value)) for _, value in values],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    rows = {"tickvals": positions, "ticktext": labels, "showgrid": False, "zeroline": False}
    return {
        "data": [bar] if values else [],
        "layout": {
            "xaxis": {"visible": False},
            "yaxis": rows | {"range": [max(len(values), 5) - 0.5, -0.5], "ticklabelstandoff": 8},
            "margin": {"r": 80},
        },
    }


def _shortened(label: str) -> str:
    return label if len(label) <= 36 else label[:35] + "…"
