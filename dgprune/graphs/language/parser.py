"""From .dg text to a graph."""

import os
import re
import warnings
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from lark import Token

from dgprune import limits
from dgprune.conditions.operands import Cell, Named, Operand, Outcome, RoundNumber
from dgprune.conditions.source import Source
from dgprune.conditions.tests import Comparison, Condition, Truth, atoms
from dgprune.conditions.windows import By, Since, Window
from dgprune.data.symbols import BINARY, checked_alphabet, symbol_text
from dgprune.errors import DgpruneError, DgpruneWarning, LimitError, ModelError, listed, quoted, suggestion
from dgprune.graphs.baselines import default_settings
from dgprune.graphs.dag import Node, StartLeaf, Target
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.language.expressions import as_operand, as_test
from dgprune.graphs.language.syntax import parse_rule
from dgprune.graphs.language.tokens import Mistake, name_of, value_of
from dgprune.runs.settings import Settings


def load(path: str | os.PathLike[str]) -> Graph:
    """Read a graph from a file in the language of docs/language.md.

    Args:
        path: A .dg file, in UTF-8.

    Returns:
        The graph, named for the file.

    >>> import dgprune
    >>> dgprune.load("examples/rain.dg").start
    'sky'
    """
    file = Path(path)
    try:
        with file.open(encoding="utf-8-sig") as stream:
            return parse(stream.read(limits.GRAPH_FILE_BYTES + 1), str(file))
    except OSError as error:
        raise ModelError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ModelError(f"{file} is not UTF-8 text; save it as UTF-8") from None


def parse(text: str, name: str = "graph") -> Graph:
    """Read a graph from text in the language of docs/language.md.

    Args:
        text: What a .dg file would hold.
        name: What reports and errors call the graph.

    Returns:
        The graph.

    >>> import dgprune
    >>> list(dgprune.parse("node n = 0.5 if y[-1] then a else a\\nnode a = learn").nodes)
    ['n', 'a']
    """
    if len(text) > limits.GRAPH_FILE_BYTES:
        raise LimitError(f"{name} is longer than the limit of {limits.GRAPH_FILE_BYTES >> 20} MiB")
    source = Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    try:
        graph = _assemble(source, parse_rule(source, "file"))
    except Mistake as mistake:
        raise mistake.kind(source.point(mistake.position, mistake.message)) from None
    if unreachable := [node for node in graph.nodes if node not in graph.distances]:
        message = f"the start does not lead to {listed(unreachable)}, left out"
        warnings.warn(source.point(graph.nodes[unreachable[0]].position, message), DgpruneWarning, stacklevel=2)
    return graph


def parse_test(text: str) -> Condition:
    """One test, as it would stand after `if`."""
    source = Source("test", text)
    try:
        return as_test(parse_rule(source, "test"))
    except Mistake as mistake:
        raise mistake.kind(source.point(mistake.position, mistake.message)) from None


def parse_outcome(text: str) -> Condition:
    """A column's name as it is, or a test. A name such as km/h is no calculation."""
    try:
        test = parse_test(text)
        if isinstance(test, Truth) and test.operand.parts and not _marks_a_test(text):
            return Truth(Cell(text.strip()))
        return _as_outcome(test)
    except Mistake as mistake:
        raise ModelError(mistake.message) from None
    except ModelError:
        if _marks_a_test(text):
            raise
        return Truth(Cell(text.strip()))


def parse_operand(text: str) -> Operand:
    """A column's name as it is, or an operand such as y[-1], hour(time) or wind > 9. km/h is no calculation."""
    if set(text) & set("[(") or _marks_a_test(text) or re.fullmatch(r"y|t(\s*%.*|\s+by\s.*)?", text.strip()):
        test = parse_test(text)
        return test.operand if isinstance(test, Truth) else as_operand(test)
    return Cell(text.strip())


def _marks_a_test(text: str) -> bool:
    return bool(set(text) & set("<>={`"))


def _as_outcome(test: Condition) -> Condition:
    if isinstance(test, Truth) and test.operand.parts:
        raise Mistake(test.operand.position, f"an outcome is a column or a test, such as {test.operand} > 0")
    outcome: Condition = _of_columns(test)
    return outcome


def _of_columns(piece: Any) -> Any:
    """A test, an operand or a tuple of them, in which every name is a column."""
    if isinstance(piece, tuple):
        return tuple(map(_of_columns, piece))
    looks_back = (isinstance(piece, Named) and piece.lag) or (isinstance(piece, RoundNumber) and piece.modulus)
    if looks_back or isinstance(piece, Window | Since | By):
        raise Mistake(piece.position, "an outcome is made from the columns of its own row")
    if isinstance(piece, Outcome | RoundNumber):
        return Cell(piece.name, position=piece.position)
    if not isinstance(piece, Condition | Operand):
        return piece
    return replace(piece, **{field.name: _of_columns(getattr(piece, field.name)) for field in fields(piece)})


def _assemble(source: Source, statements: list[tuple[Any, ...]]) -> Graph:
    declared: dict[str, tuple[Any, ...]] = {}
    singles: dict[str, Any] = {}
    for keyword, *parts in statements:
        if keyword == "node":
            if (name := name_of(parts[0])) in declared:
                first = declared[name][0].line
                raise Mistake(parts[0].start_pos, f"duplicate node {quoted(name)}, also on line {first}; rename one")
            declared[name] = tuple(parts)
            continue
        key = f"set {parts[0]}" if keyword == "set" else keyword
        if key in singles:
            position = (
                next(atoms(parts[0])).operand.position if key == "outcome" else getattr(parts[0], "start_pos", None)
            )
            raise Mistake(position, f"duplicate {key} statement; remove one")
        singles[key] = parts
    if not declared and "start" not in singles:
        raise Mistake(None, "there are no nodes; the smallest graph is:  node n = learn")

    def resolve(target: Token | Generator) -> Target:
        if isinstance(target, Generator):
            return target
        if (name := name_of(target)) not in declared:
            raise Mistake(target.start_pos, f"unknown node {quoted(name)}; {suggestion(name, declared)}")
        return name

    alphabet = _alphabet(singles["alphabet"]) if "alphabet" in singles else None
    baseline = None
    if "baseline" in singles:
        baseline = Cell(name_of(singles["baseline"][0]), position=singles["baseline"][0].start_pos)
    nodes = {}
    for name, (token, prediction, (tests, targets), start_leaf) in declared.items():
        if tests and len(tests) == len(targets):
            # In a match with no else, the last case takes the place of one, and the start gets a leaf of its own.
            _check_covers_alphabet(tests, alphabet or BINARY)
            tests, start_leaf = tests[:-1], start_leaf or StartLeaf()
        nodes[name] = Node(name, prediction, tests, tuple(map(resolve, targets)), token.start_pos, start_leaf)
    return Graph(
        name=source.name,
        nodes=nodes,
        start=resolve(singles["start"][0]) if "start" in singles else next(iter(nodes)),
        outcome=_as_outcome(singles["outcome"][0]) if "outcome" in singles else None,
        alphabet=alphabet,
        baseline=baseline,
        settings=_settings(default_settings(baseline), [singles[key] for key in singles if key.startswith("set ")]),
        source=source,
    )


def _check_covers_alphabet(tests: tuple[Condition, ...], alphabet: tuple[str, ...]) -> None:
    cases = [test for test in tests if isinstance(test, Comparison)]
    operand = cases[0].operand
    named = {symbol_text(case.value) if case.comparator == "==" else None for case in cases}
    if not isinstance(operand, Outcome) or named != set(alphabet):
        message = "this match does not cover every value, and the missing ones; end it with  else: target"
        raise Mistake(operand.position, message)


def _alphabet(tokens: list[Token]) -> tuple[str, ...]:
    try:
        return checked_alphabet(map(value_of, tokens))
    except DgpruneError as error:
        raise Mistake(tokens[0].start_pos, str(error), type(error)) from None


def _settings(settings: Settings, pairs: list[list[Token]]) -> Settings:
    for key, value in pairs:
        try:
            settings = settings.updated({str(key): str(value)})
        except ModelError as error:
            raise Mistake(key.start_pos, str(error)) from None
    return settings
