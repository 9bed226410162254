"""A few rules, made of the tests that a forest found useful. Their figures are those of its recent rounds."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dgprune.conditions.spelling import value_text
from dgprune.data.tables import Array
from dgprune.forests.kernels.layout import CODES, LABEL, MONTHS, RECENT, RECORD, SYMBOL, VALUE, State
from dgprune.forests.member import ForestMember
from dgprune.forests.state import recent_inputs

_MOST_RULES = 5
_MOST_TESTS = 60
_MOST_DIGITS = 17
# Rounding a threshold may move this share of the rounds to the other side.
_MOVED = 0.02
_FEWEST_ROUNDS = 0.02  # in a rule, as a share of them all
_MOST_SKIPPED = 0.25  # of the recent rounds, for the sake of an input that woke late


class FoundRule(NamedTuple):
    """The tests that hold, how many of the latest rounds they held in, and each symbol's rate in those."""

    when: list[str]
    rounds: int
    rates: list[float]


class _Among(NamedTuple):
    """That an input is one of some values, or is none of them."""

    subject: str
    values: frozenset[Any]
    is_in: bool

    def __and__(self, other: _Among) -> _Among:
        if self.is_in:
            return self._replace(values=self.values & other.values if other.is_in else self.values - other.values)
        return other & self if other.is_in else self._replace(values=self.values | other.values)

    def __str__(self) -> str:
        listed = ", ".join(map(value_text, sorted(self.values)))
        if len(self.values) == 1:
            return f"{self.subject} {'==' if self.is_in else '!='} {listed}"
        return f"{self.subject} {'in' if self.is_in else 'not in'} {{{listed}}}"


class _Test(NamedTuple):
    holds: Array  # in each recent round
    text: str | _Among
    opposite: str | _Among
    side: tuple[int, bool] | None = None  # of a threshold: its input, and whether the high values hold


def _with_test(when: dict[Any, Any], test: _Test, holds: bool) -> dict[Any, Any]:
    """A threshold takes the place of an earlier one on the same side, and the sets of one input become one."""
    claim = test.text if holds else test.opposite
    if isinstance(claim, _Among):
        return when | {claim.subject: when.get(claim.subject, claim) & claim}
    return when | {claim if test.side is None else (test.side[0], test.side[1] == holds): claim}


def few_rules(member: ForestMember, nodes: Array) -> list[FoundRule]:
    """Each step parts one rule's rounds by the one of these nodes' tests that saves most loss."""
    state, symbols = member.state, len(member.alphabet)
    nodes, slots = _awake_throughout(state, nodes[:_MOST_TESTS])
    tests, rounds = list({t.text: t for node in nodes for t in _tests(member, node, slots)}.values()), len(slots)
    if not tests:
        return []
    holds, came = np.array([test.holds for test in tests], np.float64), np.eye(symbols)[state.outcomes[slots]]
    rules: list[tuple[Array, dict[Any, Any]]] = [(np.ones(rounds, np.bool_), {})]
    while len(rules) < _MOST_RULES:
        saved = np.array([_saved(holds @ (came * rows[:, None]), came[rows].sum(axis=0), rounds) for rows, _ in rules])
        place, best = np.unravel_index(saved.argmax(), saved.shape)
        if saved[place, best] < math.log(rounds) * symbols / 2:
            break
        (rows, when), test = rules.pop(place), tests[best]
        rules += [(rows & (test.holds == holds), _with_test(when, test, holds)) for holds in (True, False)]
    found = [
        FoundRule(list(map(str, when.values())), int(rows.sum()), came[rows].mean(axis=0).tolist())
        for rows, when in rules
    ]
    return sorted(found, key=lambda rule: -rule.rounds) if len(found) > 1 else []


def _awake_throughout(state: State, nodes: Array) -> tuple[Array, Array]:
    """Most of the nodes, and the slots of the recent rounds since their inputs woke.

    Before it woke an input was kept as missing, whatever the data held.
    """
    learned = int(state.status["learned"][0])
    slots = np.arange(max(learned - RECENT, 0), learned) % RECENT
    if not len(nodes):
        return nodes, slots
    asleep = np.isnan(recent_inputs(state, nodes["input"], slots)).argmin(axis=1)
    is_early = asleep <= _MOST_SKIPPED * len(slots)
    return nodes[is_early], slots[asleep[is_early].max(initial=0) :]


def _saved(inside: Array, counts: Array, rounds: int) -> Array:
    """For each test, from the counts of the symbols where it holds."""

    def loss(counts: Array) -> Any:
        return -(counts * np.log(np.maximum(counts, 1) / np.maximum(counts.sum(axis=-1, keepdims=True), 1))).sum(-1)

    smaller = np.minimum(inside.sum(axis=1), (counts - inside).sum(axis=1))
    return np.where(smaller < _FEWEST_ROUNDS * rounds, 0.0, loss(counts) - loss(inside) - loss(counts - inside))


def _tests(member: ForestMember, node: Any, slots: Array) -> Iterator[_Test]:
    """A node's test in words, and where those words hold. A record gives way to a set of its column's few values."""
    state, number = member.state, int(node["input"])
    source, values = member.sources.listed[state.inputs["source"][number]], recent_inputs(state, number, slots)
    if node["codes"]:
        yield from _set_test(member, number, [code for code in range(CODES) if node["codes"] >> code & 1], slots)
        return
    if source.kind == RECORD:
        parent = int(state.sources["input"][source.second])
        if member.sources.listed[source.second].kind == LABEL and state.inputs["values"][parent] <= CODES:
            codes, inside = recent_inputs(state, parent, slots), (values >= node["low"]) & (values <= node["high"])
            mostly = [code for code in range(CODES) if 2 * inside[codes == code].sum() > (codes == code).sum()]
            yield from _set_test(member, parent, mostly, slots)
            return
        # A fraction has no record, so such a test would mostly ask whether a measurement is whole.
        if member.sources.listed[source.second].kind == VALUE and (values != values).mean() > _MOVED:
            return
    if math.isinf(node["low"]) and math.isinf(node["high"]):
        yield _Test(values != values, f"missing({source.text})", f"not missing({source.text})")
        return
    is_high = math.isfinite(node["low"])
    threshold = float(node["low"] if is_high else node["high"])
    if source.kind == MONTHS:
        values, threshold = np.floor(values), round(threshold) - (not is_high)
    compared = np.greater_equal if is_high else np.less_equal
    exact = compared(values, threshold)
    for digits in range(1, _MOST_DIGITS + 1):
        short = float(f"{threshold:.{digits}g}")
        if np.count_nonzero(compared(values, short) != exact) <= _MOVED * min(exact.sum(), (~exact).sum()):
            break
    text, opposite = (f"{source.text} {sign} {value_text(short)}" for sign in ((">=", "<") if is_high else ("<=", ">")))
    if (values != values).mean() > _MOVED:
        yield _Test(compared(values, short), text, f"not {text}")
    else:
        yield _Test(compared(values, short), text, opposite, (number, is_high))


def _set_test(member: ForestMember, number: int, codes: list[int], slots: Array) -> Iterator[_Test]:
    """It names whichever side has fewer values."""
    source, values = (
        member.sources.listed[member.state.inputs["source"][number]],
        recent_inputs(member.state, number, slots),
    )
    seen = np.unique(values[values == values]).astype(np.int64).tolist()
    names: dict[int, Any] = {code: float(code) for code in seen}
    if source.kind == LABEL:
        texts, words = member.columns.texts[source.column or ""], member.state.coded[number].tolist()
        names = {code: texts[words[code]] for code in seen if words[code] in texts}
    elif source.kind == SYMBOL and not all(map(str.isdecimal, member.alphabet.symbols)):
        names = {code: member.alphabet.symbols[code] for code in seen}
    elif source.kind == SYMBOL:
        names = {code: float(member.alphabet.symbols[code]) for code in seen}
    named = min([code for code in names if code in codes], [code for code in names if code not in codes], key=len)
    if named:
        among = _Among(source.text, frozenset(names[code] for code in named), True)
        yield _Test(np.isin(values, named), among, among._replace(is_in=False))
