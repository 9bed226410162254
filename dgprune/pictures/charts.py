"""The charts of a report's page, each as SVG text."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dgprune.errors import MissingExtraError
from dgprune.pictures.dot import inline
from dgprune.pictures.trace import Trace
from dgprune.reports.graph import GraphReport
from dgprune.reports.rivals import Segment
from dgprune.reports.text import clipped

try:
    import matplotlib
    import pygraphviz  # noqa: F401
    from matplotlib.figure import Figure
    from matplotlib.text import Text
    from matplotlib.ticker import MaxNLocator
except ImportError:
    raise MissingExtraError("plot") from None

_BLUE, _ORANGE, _GREY = "#1f5fa8", "#c2570c", "#77808a"
_PENALTIES = (0.25, 0.5, 3.0, 8.0, 30.0, 100.0, 1000.0, 1e9)
_MOST_SEGMENTS = 1000


@contextmanager
def _own_settings() -> Iterator[None]:
    """A page looks the same whatever the user has set for their own plots, some of which need LaTeX or fonts."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dgprune"})
        yield


def _axes(x_label: str, y_label: str) -> Any:
    axes = Figure(figsize=(4.8, 3.2), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return axes


def _svg(axes: Any) -> str:
    for text in axes.figure.findobj(Text):
        text.set_parse_math(
            text.get_text().startswith(r"$\mathdefault") or not text.get_text()
        )  # a $ in a name is text
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser picks the fonts
        axes.figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return inline(file.getvalue())


@_own_settings()
def regret_chart(trace: Trace) -> str:
    rounds, regrets, bounds = np.array(trace.regrets).T
    axes = _axes("rounds", "loss beyond the best so far")
    axes.axhline(0, color=_GREY, linewidth=0.5)
    if np.isfinite(bounds).any():
        axes.plot(rounds, bounds, "--", color=_ORANGE, label="bound")
    axes.plot(rounds, regrets, color=_BLUE, label="regret")
    axes.legend(frameon=False)
    return _svg(axes)


@_own_settings()
def calibration_chart(trace: Trace) -> str:
    counts, said, came_true = trace.calibration[:, trace.calibration[0] > 0]
    axes = _axes("forecast probability", "observed rate")
    axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.5)
    axes.scatter(said / counts, came_true / counts, 10 + 300 * counts / counts.sum(), color=_BLUE)
    return _svg(axes)


@_own_settings()
def size_chart(report: GraphReport) -> str:
    penalties = _PENALTIES if len(report.model.nodes) < 5000 else _PENALTIES[3::2]
    prunings = [report.best, report.compact, *map(report.pruning, penalties)]
    points = sorted({(math.log2(pruning.terminal_edges), pruning.loss) for pruning in prunings})
    axes = _axes("rules in the pruning", "loss")
    axes.plot(*zip(*points, strict=True), "o-", color=_BLUE, markersize=4, label="best of its size")
    axes.plot(math.log2(report.compact.terminal_edges), report.compact.loss, "o", color=_ORANGE, label="compact")
    if math.isfinite(report.loss):
        axes.axhline(report.loss, color=_GREY, linestyle="--", label="dgprune, online")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda power, _: f"{2**power:,.0f}" if power < 24 else f"2^{power:.0f}")
    axes.legend(frameon=False)
    return _svg(axes)


@_own_settings()
def weights_chart(trace: Trace, rows: int) -> str:
    axes = _axes("round", "weight")
    layers = axes.stackplot(np.linspace(0, rows - 1, trace.weights.shape[1]), trace.weights)
    axes.set(ylim=(0, 1))
    axes.margins(x=0)
    names = [clipped(name, 28) for name in trace.experts]
    columns = 2 if max(map(len, names)) > 10 else 5
    axes.figure.legend(layers, names, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
    return _svg(axes)


@_own_settings()
def segments_chart(segments: Sequence[Segment]) -> str:
    """Of the longest segments, if there are very many."""
    shown = sorted(segments, key=lambda segment: segment.first - segment.last)[:_MOST_SEGMENTS]
    names = list(dict.fromkeys(segment.expert for segment in shown))[:20]
    axes = _axes("round", "")
    for place, name in enumerate(names):
        spans = [(segment.first, segment.last + 1 - segment.first) for segment in shown if segment.expert == name]
        axes.broken_barh(spans, (place - 0.35, 0.7), color=_BLUE)
    axes.set_yticks(range(len(names)), [clipped(name, 20) for name in names], parse_math=False)
    return _svg(axes)
