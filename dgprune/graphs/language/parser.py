"""From .dg text to a graph."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from lark import Token

from dgprune import limits
from dgprune.conditions.operands import Cell, Outcome, RoundNumber
from dgprune.conditions.source import Source
from dgprune.conditions.tests import Comparison, Condition, Junction, Not, Truth, atoms
from dgprune.data.symbols import BINARY, checked_alphabet, symbol_text
from dgprune.errors import DgpruneError, DgpruneWarning, LimitError, ModelError, listed, quoted, suggestion
from dgprune.graphs.dag import Node, StartLeaf, Target
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.language.builder import Mistake, name_of, value_of
from dgprune.graphs.language.syntax import parse_rule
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
    condition: Condition = parse_rule(Source("test", text), "test")
    return condition


def parse_outcome(text: str) -> Condition:
    """A column's name as it is, or a test."""
    try:
        return _as_outcome(parse_test(text))
    except Mistake as mistake:
        raise ModelError(mistake.message) from None
    except ModelError:
        if set(text) & set("<>={`"):
            raise
        return Truth(Cell(text.strip()))


def _as_outcome(test: Condition) -> Condition:
    """In an outcome, every name is a column."""
    if isinstance(test, Junction):
        return Junction(test.word, tuple(map(_as_outcome, test.parts)))
    if isinstance(test, Not):
        return Not(_as_outcome(test.part))
    operand = test.operand
    if operand.lag or (isinstance(operand, RoundNumber) and operand.modulus):
        raise Mistake(operand.position, "an outcome is made from the columns of its own row")
    return test if isinstance(operand, Cell) else replace(test, operand=Cell(operand.name, position=operand.position))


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
        settings=_settings([parts for key, parts in singles.items() if key.startswith("set ")]),
        source=source,
    )


def _check_covers_alphabet(tests: tuple[Condition, ...], alphabet: tuple[str, ...]) -> None:
    cases = [test for test in tests if isinstance(test, Comparison)]
    operand = cases[0].operand
    if not isinstance(operand, Outcome) or {symbol_text(case.value) for case in cases} != set(alphabet):
        raise Mistake(operand.position, "this match does not cover every value; end it with  else: target")


def _alphabet(tokens: list[Token]) -> tuple[str, ...]:
    try:
        return checked_alphabet(map(value_of, tokens))
    except DgpruneError as error:
        raise Mistake(tokens[0].start_pos, str(error), type(error)) from None


def _settings(pairs: list[list[Token]]) -> Settings:
    settings = Settings()
    for key, value in pairs:
        try:
            settings = settings.updated({str(key): str(value)})
        except ModelError as error:
            raise Mistake(key.start_pos, str(error)) from None
    return settings
