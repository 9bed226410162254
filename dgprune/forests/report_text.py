"""What a forest found, on half a screen."""

import textwrap
from collections.abc import Sequence

from dgprune import text
from dgprune.forests.findings import Findings
from dgprune.runs.known import leak_notes

_MOST_COLUMNS = 8
_LEAST_SHARE = 0.005


def findings_text(found: Findings, alphabet: Sequence[str]) -> str:
    """What was taken to be known, the columns that matter, and the rules."""
    shares = {text.clipped(name, 40): share for name, share in list(found.columns.items())[:_MOST_COLUMNS]}
    named = [f"{name} {share:.0%}" for name, share in shares.items() if share >= _LEAST_SHARE]
    if found.earlier_outcomes >= _LEAST_SHARE:
        named.append(f"earlier outcomes {found.earlier_outcomes:.0%}")
    matter = f"What matters, by its share of the loss that tests saved: {', '.join(named)}."
    notes = [*leak_notes(found.known, found.gives_away, False), matter if named else "No test was seen to help."]
    return "\n".join([*(line for note in notes for line in text.paragraph(note)), *_rules(found, alphabet)])


def _rules(found: Findings, alphabet: Sequence[str]) -> list[str]:
    if not found.rules:
        return []
    binary, short = len(alphabet) == 2, [text.clipped(symbol, 16) for symbol in alphabet]
    rows = [("rounds", f"rate of {short[1]}" if binary else "commonest")]
    for rule in found.rules:
        rates = f"{rule.rates[1]:.3f}" if binary else text.distribution_text(short, rule.rates, 2)
        rows.append((f"{rule.rounds:,}", rates))
    lines = ["", f"A few rules, on the latest {text.counted(sum(rule.rounds for rule in found.rules), 'round')}:"]
    for figures, when in zip(
        text.columns(rows, left=()), ["when", *(" and ".join(r.when) for r in found.rules)], strict=True
    ):
        lines += textwrap.wrap(
            f"{figures}   {text.one_line(when)}", text.WIDTH, subsequent_indent=" " * (len(figures) + 5)
        )
    return lines
