"""Vega-Lite charts of simulations, and saving them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import vl_convert

from ennui.errors import InvalidError
from ennui.simulation.life import Moment
from ennui.simulation.study import Result, standard_error

Chart: TypeAlias = dict[str, Any]

SIZE = {"width": 640, "height": 300}
LINES = {"true rate": "#222222", "index": "#1f77b4", "threshold": "#d62728", "window bounds": "#b5c7d8"}
RENDERERS: dict[str, Callable[[Chart], bytes]] = {
    ".png": lambda chart: vl_convert.vegalite_to_png(chart, scale=2),
    ".svg": lambda chart: vl_convert.vegalite_to_svg(chart).encode(),
    ".html": lambda chart: vl_convert.vegalite_to_html(chart, bundle=True).encode(),
}


def check_destination(path: Path) -> None:
    """Called before a long run, so that its chart is not lost."""
    if path.suffix.lower() not in RENDERERS:
        raise InvalidError(f"{path}: a chart's name must end in {', '.join(RENDERERS)}")
    if not path.parent.is_dir():
        raise InvalidError(f"{path}: there is no folder {path.parent}")


def save(path: Path, *charts: Chart) -> None:
    page = {"vconcat": charts, "resolve": {"scale": {"color": "independent"}}, "config": {"view": {"stroke": None}}}
    try:
        path.write_bytes(RENDERERS[path.suffix.lower()](page))
    except OSError as error:
        raise InvalidError(f"{path} cannot be written: {error.strerror}") from error


def number(field: str, title: str, **more: object) -> Chart:
    return {"field": field, "type": "quantitative", "title": title, **more}


def regret_chart(rows: list[dict[str, Any]], title: str, x_title: str) -> Chart:
    """A line a policy, in a band of one standard error. Rows have `policy`, `requests`, `regret`, `regret_stderr`."""
    return SIZE | {
        "title": title,
        "data": {"values": rows},
        "transform": [
            {"calculate": "datum.regret - datum.regret_stderr", "as": "low"},
            {"calculate": "datum.regret + datum.regret_stderr", "as": "high"},
        ],
        "encoding": {
            "x": number("requests", x_title, axis={"format": "~s"}),
            "color": {
                "field": "policy",
                "type": "nominal",
                "sort": None,
                "legend": {"title": None, "symbolOpacity": 1},
            },
        },
        "layer": [
            {
                "mark": {"type": "area", "opacity": 0.15},
                "encoding": {"y": number("low", "Regret"), "y2": {"field": "high"}},
            },
            {"mark": "line", "encoding": {"y": number("regret", "Regret", axis={"format": "~s"})}},
        ],
    }


def regret_over_time(results: list[Result], world: str) -> Chart:
    rows = [
        {"policy": result.policy, "requests": step, "regret": seeds.mean(), "regret_stderr": standard_error(seeds)}
        for result in results
        for step, seeds in zip(result.steps.tolist(), result.regret.T, strict=True)
    ]
    return regret_chart(rows, f"Regret in {world}, with one standard error", "Requests")


def life_chart(moments: list[Moment], policy: str) -> Chart:
    rows: list[dict[str, Any]] = []
    for impressions, true_rate, explanation in moments:
        lines = [("window bounds", window.bound) for window in explanation.windows]
        named = [("true rate", true_rate), ("index", explanation.index), ("threshold", explanation.threshold)]
        for trace, (line, rate) in [*enumerate(lines), *enumerate(named, -len(named))]:
            if rate is not None:
                rows.append({"impressions": impressions, "line": line, "trace": trace, "rate": rate})
    # Short windows have wide bounds, which may run off the top.
    anchors = [row["rate"] for row in rows if row["line"] in ("true rate", "threshold")]
    scale = {"domain": [min([0, *anchors]), 1.8 * max([0, *anchors]) or 1]}
    drawn = {line: colour for line, colour in LINES.items() if any(row["line"] == line for row in rows)}
    mark = {"type": "line", "clip": True}
    return SIZE | {
        "title": f"One item's life under {policy}",
        "data": {"values": rows},
        "encoding": {
            "x": number("impressions", "Its impressions"),
            "y": number("rate", "Reward an impression", scale=scale),
            "detail": {"field": "trace", "type": "nominal"},
            "color": {"field": "line", "title": None, "scale": {"domain": [*drawn], "range": [*drawn.values()]}},
        },
        "layer": [
            {"transform": [{"filter": "datum.trace >= 0"}], "mark": mark | {"strokeWidth": 1}},
            {"transform": [{"filter": "datum.trace < 0"}], "mark": mark},
        ],
    }
