"""A report as one self-contained page."""

from collections.abc import Iterator
from html import escape

from dgprune.pictures import charts
from dgprune.pictures.dot import inline
from dgprune.pictures.prunings import pruning_sketch
from dgprune.pictures.trace import trace
from dgprune.reports.base import Report
from dgprune.reports.graph import GraphReport
from dgprune.reports.text import clipped

_STYLE = """
.dgprune { font: 16px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff; max-width: 68rem; margin: auto;
  padding: 1rem; overflow-wrap: anywhere }
.dgprune h1 { font-size: 1.5rem; margin: 0 } .dgprune h2 { font-size: 1.05rem; margin: 1.2rem 0 0 }
.dgprune .verdict { font-size: 1.15rem } .dgprune figure { margin: 0 }
.dgprune figcaption { color: #55606c; font-size: .9rem }
.dgprune .charts { display: grid; gap: 0 1.5rem;
  grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)) }
.dgprune svg { display: block; max-width: 100%; height: auto; margin: .5rem auto }
.dgprune .drawing { overflow-x: auto } .dgprune .drawing svg { min-width: 34rem; max-height: 36rem }
.dgprune pre { background: #f3f5f7; padding: 1rem; overflow-x: auto; font-size: .85rem }
"""


def _figure(title: str, caption: str, picture: str) -> str:
    return f"<figure><h2>{title}</h2><figcaption>{escape(caption)}</figcaption>{picture}</figure>"


def _charts(report: Report) -> Iterator[str]:
    if report.replay is not None and report.rounds:
        run = trace(report)
        yield _figure("Regret over time", "Against the best in hindsight at each point.", charts.regret_chart(run))
        if report.alphabet is not None:
            yield _figure("Calibration", "Good forecasts lie on the diagonal.", charts.calibration_chart(run))
        if run.experts:
            picture = charts.weights_chart(run, report.rounds + report.unscored)
            yield _figure("Weights over time", "The leading experts' shares of each forecast.", picture)
    if isinstance(report, GraphReport):
        yield _figure("Loss against size", "What more rules buy, in hindsight.", charts.size_chart(report))
    elif segments := getattr(report.best, "segments", None):
        yield _figure("Best segments", "Whom to have followed, in hindsight.", charts.segments_chart(segments))


def fragment(report: Report) -> str:
    parts = [f"<h1>{escape(clipped(report.model.name, 80))}</h1>", f'<p class="verdict">{escape(report.verdict)}</p>']
    if isinstance(report, GraphReport):
        sketch, caption = pruning_sketch(report)
        parts.append(_figure("The pruning", caption, f'<div class="drawing">{inline(sketch.render("svg"))}</div>'))
    parts += ['<div class="charts">', *_charts(report), "</div>", f"<h2>In full</h2><pre>{escape(str(report))}</pre>"]
    return f'<style>{_STYLE}</style><div class="dgprune">{"".join(parts)}</div>'


def page(report: Report) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>dgprune: {escape(clipped(report.model.name, 80))}</title></head>"
        f"<body>{fragment(report)}</body></html>\n"
    )
