"""What a graph's report says of its baseline."""

from collections.abc import Sequence

from dgprune import text
from dgprune.graphs.hindsight.tallies import BaselineTally
from dgprune.graphs.pruning import Rule
from dgprune.runs.report import Report
from dgprune.runs.settings import Settings

_MOST_SYMBOLS = 4


def baseline_verdict(report: Report, baseline: BaselineTally | None) -> list[str]:
    """Whether the corrections paid, and how often there was nothing to correct."""
    if baseline is None:
        return []
    saved, unit = baseline.loss - report.loss, " nats" if report.loss_name == "log" else ""
    words = f"It lost {text.number_text(abs(saved))}{unit} {'less' if saved > 0 else 'more'} than the baseline."
    if baseline.missing:
        words += (
            f" The baseline was missing in {text.counted(baseline.missing, 'round')}, where every symbol was"
            " taken to be as likely."
        )
    return text.paragraph(words)


def baseline_figures(alphabet: tuple[str, ...], rules: list[Rule]) -> list[tuple[str, ...]]:
    """A row of headings, and then each rule's figures: in one row for two symbols, and otherwise in three."""
    if len(alphabet) > 2:
        return [("rounds", "rates"), *(row for rule in rules for row in _rows_by_symbol(alphabet, rule))]
    rows: list[tuple[str, ...]] = [("rounds", f"rate of {text.one_line(alphabet[1])}", "expected", "odds *")]
    for rule in rules:
        assert rule.expected is not None
        factor = f"{rule.correction:.3f}" if rule.correction else "-"
        rows.append((f"{rule.rounds:,}", f"{rule.rates[1]:.3f}", f"{rule.expected[1]:.3f}", factor))
    return rows


def _rows_by_symbol(alphabet: tuple[str, ...], rule: Rule) -> list[tuple[str, ...]]:
    """Of many symbols, those about which the baseline was most wrong."""
    assert rule.expected is not None
    errors = [abs(rate - expected) for rate, expected in zip(rule.rates, rule.expected, strict=True)]
    shown = sorted(sorted(range(len(alphabet)), key=lambda symbol: -errors[symbol])[:_MOST_SYMBOLS])

    def spelled(figures: Sequence[float]) -> str:
        return text.distribution_text([alphabet[s] for s in shown], [figures[s] for s in shown], _MOST_SYMBOLS)

    factors = spelled(rule.correction) if isinstance(rule.correction, tuple) else "-"
    return [(f"{rule.rounds:,}", spelled(rule.rates)), ("expected", spelled(rule.expected)), ("odds *", factors)]


def baseline_notes(settings: Settings) -> list[str]:
    """How to read those figures."""
    now = " now, after the discount" if settings.discount != 1 else ""
    return text.paragraph(f"Expected is the baseline's mean forecast, and odds * is the rule's correction of it{now}.")
