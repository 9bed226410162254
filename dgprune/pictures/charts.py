"""The charts of a report's page, each as SVG text."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dgprune.errors import MissingExtraError
from dgprune.pictures.page import inline
from dgprune.pictures.traces import Trace
from dgprune.text import clipped

try:
    import matplotlib
    import pygraphviz  # noqa: F401
    from matplotlib.figure import Figure
    from matplotlib.text import Text
    from matplotlib.ticker import MaxNLocator
except ImportError:
    raise MissingExtraError("plot") from None

_BLUE, _ORANGE, _GREY = "#1f5fa8", "#c2570c", "#77808a"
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
    """The regret and its bound, over time."""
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
    """Observed rates against forecasts. A point grows with its rounds."""
    counts, said, came_true = trace.calibration[:, trace.calibration[0] > 0]
    axes = _axes("forecast probability", "observed rate")
    axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.5)
    axes.scatter(said / counts, came_true / counts, 10 + 300 * counts / counts.sum(), color=_BLUE)
    return _svg(axes)


@_own_settings()
def size_chart(prunings: Sequence[tuple[int, float]], compact: tuple[int, float], online_loss: float) -> str:
    """Loss against size. Each pruning is given as its terminal edges and its loss."""
    points = sorted({(math.log2(edges), loss) for edges, loss in prunings})
    axes = _axes("rules in the pruning", "loss")
    axes.plot(*zip(*points, strict=True), "o-", color=_BLUE, markersize=4, label="best of its size")
    axes.plot(math.log2(compact[0]), compact[1], "o", color=_ORANGE, label="compact")
    if math.isfinite(online_loss):
        axes.axhline(online_loss, color=_GREY, linestyle="--", label="dgprune, online")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda power, _: f"{2**power:,.0f}" if power < 24 else f"2^{power:.0f}")
    axes.legend(frameon=False)
    return _svg(axes)


@_own_settings()
def weights_chart(trace: Trace, rows: int) -> str:
    """The leading experts' weights, stacked, over `rows` rounds."""
    axes = _axes("round", "weight")
    layers = axes.stackplot(np.linspace(0, rows - 1, trace.weights.shape[1]), trace.weights)
    axes.set(ylim=(0, 1))
    axes.margins(x=0)
    names = [clipped(name, 28) for name in trace.experts]
    columns = 2 if max(map(len, names)) > 10 else 5
    axes.figure.legend(layers, names, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
    return _svg(axes)


@_own_settings()
def segments_chart(segments: Sequence[tuple[str, int, int]]) -> str:
    """Each segment is an expert, a first round and a last. If there are very many, the longest are shown."""
    shown = sorted(segments, key=lambda segment: segment[1] - segment[2])[:_MOST_SEGMENTS]
    names = list(dict.fromkeys(expert for expert, _, _ in shown))[:20]
    axes = _axes("round", "")
    for place, name in enumerate(names):
        spans = [(first, last + 1 - first) for expert, first, last in shown if expert == name]
        axes.broken_barh(spans, (place - 0.35, 0.7), color=_BLUE)
    axes.set_yticks(range(len(names)), [clipped(name, 20) for name in names], parse_math=False)
    return _svg(axes)
