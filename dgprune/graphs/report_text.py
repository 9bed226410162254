"""A graph's report on one screen."""

import textwrap
from itertools import zip_longest
from typing import NamedTuple

from dgprune import text
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.pruning import Pruning, Rule
from dgprune.runs.report import Report
from dgprune.runs.report_text import heading, infinite_note, metrics_lines
from dgprune.runs.settings import Settings

_MOST_RULES = 8
_MOST_SHARED = 3


class Findings(NamedTuple):
    """What a graph's report has to say beyond what every report does."""

    graph: Graph
    alphabet: tuple[str, ...]
    specialists: int
    start_loss: float | None
    full_loss: float
    best: Pruning
    compact: Pruning
    known_in_advance: list[str]
    missing: dict[str, int]


def graph_report_text(report: Report, found: Findings) -> str:
    """The losses of the run and its comparators, the verdict, the busiest rules and the next forecast."""
    generator = found.graph.generator or Generator
    compact = generator.compact_title
    results = [
        ("dgprune, online", report.loss, None),
        ("start node alone", found.start_loss, 1),
        ("full graph", found.full_loss, None),
        (generator.best_title, found.best.loss, found.best.terminal_edges),
        (compact, found.compact.loss, found.compact.terminal_edges),
    ]
    if generator.specialists_per_edge > 1:  # it chooses a specialist for each edge, and prunes nothing
        results = [results[0], results[3]]
    table = [("", *text.loss_headings(report.loss_name), "rules")] + [
        (name, *text.loss_cells(report.loss_name, loss, report.rounds), text.count_text(size) if size else "")
        for name, loss, size in results
        if loss is not None
    ]
    lines = [*heading(report, text.counted(found.specialists, "specialist")), "", *text.columns(table), ""]
    lines += [*text.paragraph(report.verdict), *infinite_note(report), *metrics_lines(report), ""]
    lines += _rules(found, report.rounds, compact)
    if found.known_in_advance:
        lines += text.paragraph(f"Assumed known in advance: {text.some(found.known_in_advance)}.")
    if missing := [f"{name} {count:,}" for name, count in found.missing.items()]:
        lines += text.paragraph(f"Tests that were false for want of a value: {text.some(missing)}.")
    if report.next is None:
        lines += text.paragraph(f"The next prediction needs the next row's {text.some(found.known_in_advance)}.")
    else:
        which = "Next prediction" if report.last_row is None else "Prediction for the last row"
        lines.append(f"{which}: {text.distribution_text(found.alphabet, report.next)}")
    return "\n".join(lines)


def _rules(found: Findings, scored: int, title: str) -> list[str]:
    pruning = found.compact
    rules = pruning.rules(_MOST_RULES)
    if not rules:
        return []
    settings = found.graph.settings
    # With these settings a rule's forecast can be far from its rate, so both are shown.
    show_frozen = settings.discount != 1 or settings.alpha > Settings().alpha
    lines = [f"The {title}, busiest rules first:", *_rule_table(found.alphabet, rules, show_frozen)]
    if (others := pruning.terminal_edges - len(rules)) > 0:
        rounds = scored - sum(rule.rounds for rule in rules)
        lines.append(f"  ... and {text.counted(others, 'more rule')}, with {text.counted(rounds, 'round')}")
    firsts = dict.fromkeys(rule.when[0].removeprefix("at ") for rule in rules if rule.when)
    for name in [name for name in firsts if len(pruning.routes.entrances.get(name, ())) > 1][:_MOST_SHARED]:
        ways = "; or ".join(" and ".join(pruning.routes.along(edge)) for edge in pruning.routes.entrances[name][:20])
        lines.append("  " + text.clipped(f"at {name}: {ways}", text.WIDTH - 2))
    if show_frozen:
        lines += text.paragraph(
            "A rate is over all of a rule's rounds. Frozen is its forecast now, after alpha and discount,"
            " and is what --freeze writes."
        )
    return [*lines, ""]


def _rule_table(alphabet: tuple[str, ...], rules: list[Rule], show_frozen: bool) -> list[str]:
    binary = len(alphabet) == 2
    heading = f"rate of {text.clipped(alphabet[1], 12)}" if binary else "rates"
    rows = [("rounds", heading, "when")]

    def spelled(rates: tuple[float, ...]) -> str:
        return f"{rates[1]:.3f}" if binary else text.distribution_text(alphabet, rates, 4)

    for rule in rules:
        figures = [(f"{rule.rounds:,}", spelled(rule.rates))]
        if show_frozen:
            figures.append(("frozen", spelled(rule.frozen)))
        when = " and ".join(rule.when) or "always"
        if rule.node:
            when += f" -> {rule.node}"
        width = max(40, text.WIDTH - 20 - max(len(figures[0][1]), len(heading)))
        wrapped = textwrap.wrap(text.clipped(when, 2 * width - 20), width, subsequent_indent="  ")
        for figure, line in zip_longest(figures, wrapped):
            label, rates = figure or ("", "")
            rows.append((label, rates, line or ""))
    return text.columns(rows, left=(2,) if binary else (1, 2))
