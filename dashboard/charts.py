"""Plotly figures, as plain data. As `plotly` objects they would cost more than the page."""

import html
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import chain, repeat
from typing import Any

from django.utils import timezone

from levers.core.learned.schema import Point
from telemetry.models import Grain
from telemetry.spans import Span

Figure = dict[str, Any]
Series = Mapping[tuple[str, str], Sequence[float | None]]  # By name and colour.

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, GREEN = "#0072B2", "#009E73"
ORANGE, RED, PINK, GREY = "#E69F00", "#D55E00", "#CC79A7", "#9CA3AF"
SKY, YELLOW, SLATE = "#56B4E9", "#D9CB2B", "#5B6472"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW)
_MONEY = {"tickformat": "$,~g", "hoverformat": "$,.4f"}
_STEP_MS: dict[str, int] = {Grain.HOUR: 3_600_000, Grain.DAY: 86_400_000}


class TimeAxis:
    """Every step of a span, in the viewer's zone, so that a quiet one shows as a gap."""

    def __init__(
        self, span: Span, links: Sequence[str] = (), marks: Sequence[tuple[datetime, str]] = ()
    ) -> None:
        """`links` says where a click on each step leads, and `marks` are drawn across the chart."""
        is_daily, self._step = span.grain == Grain.DAY, _STEP_MS[span.grain]
        self._edges = [_stamp(edge)[: 10 if is_daily else None] for edge in span.edges]
        self._hover = "%a %b %-d" if is_daily else "%b %-d, %H:%M"
        self._links, self._marks = list(links), [(_stamp(at), text) for at, text in marks]

    def bars(self, series: Series, *, money: bool = False, urls: Sequence[str] = ()) -> Figure:
        """A click on one of the first series leads to its own of the `urls`, for that step."""
        traces: list[Figure] = [
            {"type": "bar", "name": _text(name), "y": values, "marker": {"color": colour}}
            | {"meta": {"url": url}}
            for ((name, colour), values), url in zip(
                series.items(), chain(urls, repeat("")), strict=False
            )
            if any(values)
        ]
        tallest = max(map(_total, zip(*series.values(), strict=True)), default=0)
        counts: Figure = {"hoverformat": ",d"} | ({"dtick": 1} if tallest < 6 else {})
        headroom = {"autorangeoptions": {"include": tallest * 1.15}} if self._marks else {}
        return self._figure(traces, (_MONEY if money else counts) | headroom)

    def against(self, bars: Series, name: str, values: Sequence[float | None]) -> Figure:
        """Money as bars, with a line to compare them with."""
        figure = self.bars(bars, money=True)
        line = {"type": "scatter", "name": name, "y": values, "mode": "lines+markers"}
        style = {"line": {"color": ORANGE, "dash": "dot"}, "marker": {"size": 5}}
        figure["data"] += [self._placed(line | style)] * bool(figure["data"])
        return figure

    def shares(self, name: str, values: Sequence[float | None], target: float = 0) -> Figure:
        line = {"type": "scatter", "name": name, "y": values, "mode": "lines+markers"}
        traces: list[Figure] = [line | {"line": {"color": BLUE}, "cliponaxis": False}]
        if target:
            ends, dashes = [self._edges[0], self._edges[-1]], {"color": GREY, "dash": "dash"}
            goal = {"type": "scatter", "name": "Target", "x": ends, "y": [target] * 2}
            traces.append(goal | {"mode": "lines", "line": dashes, "hoverinfo": "skip"})
        lowest = min([target, *(value for value in values if value is not None)])
        axis = {"tickformat": ".0%", "hoverformat": ".1%", "range": [max(0, lowest - 0.05), 1.005]}
        return self._figure(traces if any(v is not None for v in values) else [], axis)

    def _placed(self, trace: Figure) -> Figure:
        """In the middle of each step, so that a mark falls where it happened."""
        if "x" in trace:
            return trace
        period = {"x": self._edges[:-1], "xperiod": self._step, "xperiod0": self._edges[0]}
        # Plotly guesses a bar's width from its neighbours, which a lone bar does not have.
        return period | trace | ({"width": self._step * 0.8} if trace["type"] == "bar" else {})

    def _figure(self, traces: list[Figure], y_axis: Figure) -> Figure:
        x_axis = {"type": "date", "range": [self._edges[0], self._edges[-1]], "showgrid": False}
        rule: Figure = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
        rule["line"] = {"color": GREY, "width": 1, "dash": "dot"}
        label = {"yref": "paper", "y": 1, "showarrow": False, "xanchor": "right", "yanchor": "top"}
        return {
            "data": list(map(self._placed, traces)),
            "layout": {
                "barmode": "stack",
                "hovermode": "x unified",
                "showlegend": True,
                "xaxis": x_axis | {"hoverformat": self._hover},
                "yaxis": y_axis,
                "shapes": [rule | {"x0": at, "x1": at} for at, _ in self._marks],
                "annotations": [label | {"x": at, "text": _text(t)} for at, t in self._marks if t],
                "meta": {"links": self._links},
            },
        }


def _stamp(moment: datetime) -> str:
    return timezone.localtime(moment).strftime("%Y-%m-%d %H:%M")


def _text(label: str) -> str:
    """Labels are users' text, and Plotly would read markup in them."""
    return html.escape(label if len(label) <= 36 else label[:35] + "…", quote=False)


def _total(values: Sequence[float | None]) -> float:
    return sum(value or 0 for value in values)


def ranking(
    values: Sequence[tuple[str, float]], colour: str, shown: Callable[[float], str] = "{:,}".format
) -> Figure:
    """Horizontal bars, largest first."""
    positions = list(range(len(values)))
    labels = [_text(label) for label, _ in values]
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


def trade_off(curve: Sequence[Point], chosen: Point | None) -> Figure:
    """Recall against saving. A click on a point picks the radio button with its value."""
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [point.recall for point in curve],
        "y": [point.saved for point in curve],
        "customdata": [str(point.target) for point in curve],
        "hovertemplate": "Recall %{x:.1%}, saving %{y:.1%}<extra></extra>",
        "line": {"color": BLUE},
        "marker": {"size": 9},
        "selectedpoints": [place for place, point in enumerate(curve) if point == chosen],
        "selected": {"marker": {"size": 16, "color": ORANGE}},
        "unselected": {"marker": {"opacity": 1}},
        "cliponaxis": False,
    }
    axis = {"tickformat": ".1~%", "autorangeoptions": {"clipmin": 0, "clipmax": 1}}
    return {
        "data": [line] if curve else [],
        "layout": {
            "xaxis": axis | {"title": {"text": "Recall"}},
            "yaxis": axis | {"title": {"text": "Schema tokens saved"}},
            "hovermode": "closest",
            "meta": {"picks": "recall"},
        },
    }
