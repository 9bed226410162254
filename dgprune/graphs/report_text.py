"""A graph's report on one screen."""

import re
from itertools import zip_longest
from typing import NamedTuple

from dgprune import text
from dgprune.conditions.operands import OUTCOME
from dgprune.graphs.baseline_text import baseline_figures, baseline_notes, baseline_verdict
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.tallies import BaselineTally
from dgprune.graphs.pruning import Pruning, Rule
from dgprune.runs.report import Report
from dgprune.runs.report_text import heading, infinite_note, metrics_lines
from dgprune.runs.settings import Settings

_MOST_RULES = 8
_MOST_COLUMNS = 12
_LEAST_RULE_WIDTH = 36
_BREAKS = re.compile(r" (?=(?:and|or|->) )|(?<=,) ")


class Findings(NamedTuple):
    """What a graph's report has to say beyond what every report does."""

    graph: Graph
    alphabet: tuple[str, ...]
    specialists: int
    start_loss: float | None
    full_loss: float
    baseline: BaselineTally | None
    best: Pruning
    compact: Pruning
    compact_title: str
    max_rules: int | None  # if so many were asked for, all are listed
    known_in_advance: list[str]
    missing: dict[str, int]


def graph_report_text(report: Report, found: Findings) -> str:
    """The losses of the run and its comparators, the verdict, the busiest rules and the next forecast."""
    generator = found.graph.generator or Generator
    results = [
        ("dgprune, online", report.loss, None),
        ("baseline alone", found.baseline.loss if found.baseline else None, None),
        ("start node alone", found.start_loss, 1),
        ("full graph", found.full_loss, None),
        (generator.best_title, found.best.loss, found.best.terminal_edges),
        (found.compact_title, found.compact.loss, found.compact.terminal_edges),
    ]
    if generator.specialists_per_edge > 1:  # it chooses a specialist for each edge, and prunes nothing
        results = [results[0], results[4]]
    table = [("", *text.loss_headings(report.loss_name), "rules")] + [
        (name, *text.loss_cells(report.loss_name, loss, report.rounds), text.count_text(size) if size else "")
        for name, loss, size in results
        if loss is not None
    ]
    lines = [*heading(report, text.counted(found.specialists, "specialist")), "", *text.columns(table), ""]
    lines += [*text.paragraph(report.verdict), *baseline_verdict(report, found.baseline)]
    lines += [*infinite_note(report), *metrics_lines(report), ""]
    lines += _rules(found, report.rounds)
    lines += _savings(found.compact, report.loss_name)
    if found.known_in_advance:
        lines += text.paragraph(f"Assumed known in advance: {text.some(found.known_in_advance)}.")
    if missing := [f"{name} {count:,}" for name, count in found.missing.items()]:
        lines += text.paragraph(f"Tests that were false for want of a value: {text.some(missing)}.")
    if report.next is None:
        needed = [*found.known_in_advance, *([report.options.delay] if isinstance(report.options.delay, str) else [])]
        lines += text.paragraph(f"The next prediction needs the next row's {text.some(list(dict.fromkeys(needed)))}.")
    else:
        which = "Next prediction" if report.last_row is None else "Prediction for the last row"
        lines += text.paragraph(f"{which}: {text.distribution_text(found.alphabet, report.next)}")
    return "\n".join(lines)


def _savings(pruning: Pruning, loss_name: str) -> list[str]:
    """With y alone there is nothing to add to the table of losses."""
    amounts = [f"{name} {text.number_text(saved)}" for name, saved in pruning.savings.items() if saved]
    if not amounts or list(pruning.savings) == [OUTCOME.name]:
        return []
    unit = " (nats)" if loss_name == "log" else ""
    return _wrapped(f"Loss saved by each column's tests{unit}: {text.some(amounts, _MOST_COLUMNS)}.", text.WIDTH, 0)


def _rules(found: Findings, scored: int) -> list[str]:
    pruning = found.compact
    rules = pruning.rules(found.max_rules or _MOST_RULES)
    if not rules:
        return []
    settings = found.graph.settings
    # With these settings a rule's forecast can be far from its rate, so both are shown.
    show_frozen = not found.baseline and (settings.discount != 1 or settings.alpha > Settings().alpha)
    rows = baseline_figures(found.alphabet, rules) if found.baseline else _figures(found.alphabet, rules, show_frozen)
    lines = [f"The {found.compact_title}, busiest rules first:", *_rule_table(rows, rules, len(found.alphabet) == 2)]
    if (others := pruning.terminal_edges - len(rules)) > 0:
        rounds = scored - sum(rule.rounds for rule in rules)
        lines.append(f"  ... and {text.counted(others, 'more rule')}, with {text.counted(rounds, 'round')}")
    if found.max_rules and pruning.terminal_edges < found.max_rules < found.best.terminal_edges:
        lines.append(f"No penalty gives a larger pruning within {found.max_rules:,} rules.")
    if show_frozen:
        lines += text.paragraph(
            "A rate is over all of a rule's rounds. Frozen is its forecast now, after alpha and discount,"
            " and is what --freeze writes."
        )
    if found.baseline:
        lines += baseline_notes(settings)
    return [*lines, ""]


def _figures(alphabet: tuple[str, ...], rules: list[Rule], show_frozen: bool) -> list[tuple[str, ...]]:
    """A row of headings, and then as many rows for each rule as for the others."""
    binary = len(alphabet) == 2

    def spelled(rates: tuple[float, ...]) -> str:
        return f"{rates[1]:.3f}" if binary else text.distribution_text(alphabet, rates, 4)

    rows: list[tuple[str, ...]] = [("rounds", f"rate of {text.one_line(alphabet[1])}" if binary else "rates")]
    for rule in rules:
        rows += [(f"{rule.rounds:,}", spelled(rule.rates)), *([("frozen", spelled(rule.frozen))] * show_frozen)]
    return rows


def _rule_table(rows: list[tuple[str, ...]], rules: list[Rule], binary: bool) -> list[str]:
    """Each rule stands beside its figures or, if long symbols leave too little room, below them."""
    heading, *figures = text.columns(rows, left=() if binary else (1,))
    column = max(map(len, [heading, *figures])) + 3
    beside = text.WIDTH - column >= _LEAST_RULE_WIDTH
    if not beside:
        heading, *figures = (f"  {label:>8}   {'   '.join(rates)}" for label, *rates in rows)
    lines = [f"{heading:{column}}when"] if beside else _wrapped(heading, text.WIDTH, 13)
    each = len(figures) // len(rules)
    for number, rule in enumerate(rules):
        when = text.one_line((" and ".join(rule.when) or "always") + (f" -> {rule.node}" if rule.node else ""))
        own = figures[number * each : (number + 1) * each]
        if beside:
            pairs = zip_longest(own, _wrapped(when, text.WIDTH - column, 2), fillvalue="")
            lines += [f"{figure:{column}}{line}".rstrip() for figure, line in pairs]
        else:
            lines += [part for line in (*own, f"{'when':>10}   {when}") for part in _wrapped(line, text.WIDTH, 13)]
    return lines


def _wrapped(whole: str, width: int, indent: int) -> list[str]:
    """Lines that break between tests, or items of a list, and within as few brackets as they can."""
    lines, start, margin = [], 0, ""
    while len(whole) - start > (room := width - len(margin)):
        places = [found.start() - start for found in _BREAKS.finditer(whole, start + room // 3, start + room + 5)]
        ahead = whole[start : start + room + 1]
        depths = {place: _depth(ahead[:place]) for place in reversed(places) if place <= room}
        end = min(depths, key=depths.__getitem__) if depths else ahead.rfind(" ", room // 3)
        lines.append(margin + ahead[: end if end > 0 else room])
        start, margin = start + (end + 1 if end > 0 else room), " " * indent
    return [*lines, margin + whole[start:]]


def _depth(opening: str) -> int:
    return sum(map(opening.count, "({")) - sum(map(opening.count, ")}"))
