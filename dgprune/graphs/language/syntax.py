"""The lark parser, and the wording of its errors."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedInput, UnexpectedToken

from dgprune import limits
from dgprune.conditions.source import Source
from dgprune.errors import LimitError, ModelError, quoted
from dgprune.graphs.language.builder import Builder
from dgprune.graphs.language.tokens import Mistake

_TERMINALS = {
    "NAME": "a name",
    "QUOTED_NAME": "a name",
    "NUMBER": "a number",
    "STRING": 'a "quoted string"',
    "COMPARATOR": "a comparison",
    **dict.fromkeys(("PLUS", "MINUS", "STAR", "SLASH"), "arithmetic"),
    "_NOT": "'not'",
    "_ODDS_TIMES": "'odds *'",
    "_NEWLINE": "the end of the line",
    "$END": "the end of the line",
}
# What was typed at the caret, what the grammar would have taken, and the fix.
_HINTS = (
    ("['\u2018\u2019\u201c\u201d]", "STRING", 'put text in straight double quotes, as in "winter"'),
    ('"', "STRING", 'close the string with "'),
    ("=", "COMPARATOR", "write == to compare"),
    ("&", "_AND", "write and"),
    (r"\|", "_OR", "write or"),
    ("!", "_NOT", "write not"),
    (r",\d", "_IF", "write decimals with a point"),
    (r",\d", "_THEN", "write decimals with a point"),
    ("%", "_IF", "write a probability from 0 to 1"),
    (r"[^\W\d]", "STRING", "put text in double quotes"),
    (r"(?!then\b|else\b)[\w.-]", "COMPARATOR", "put a name with spaces or signs in `backticks`"),
)
_BRACKETS = re.compile(r'"(?:[^"\\\n]|\\.)*"?|`[^`\n]*`?|#.*|[()\n]')


@cache
def _parser() -> Lark:
    package = Path(__file__).parents[2]
    folder = package / "grammars" if (package / "grammars").is_dir() else package.parent / "grammars"
    grammar = (folder / "graph.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=["file", "test"], transformer=Builder())


def parse_rule(source: Source, rule: str) -> Any:
    """What the builder makes of a text that is one `rule` of the grammar."""
    _check_nesting(source)
    try:
        return _parser().parse(source.text, start=rule)
    except UnexpectedInput as error:
        raise ModelError(_explain(source, error)) from None
    except Mistake as mistake:
        raise mistake.kind(source.point(mistake.position, mistake.message)) from None


def _check_nesting(source: Source) -> None:
    depth = 0
    for found in _BRACKETS.finditer(source.text if source.text.count("(") > limits.NESTING else ""):
        depth = 0 if found[0] == "\n" else depth + (found[0] == "(") - (found[0] == ")")
        if depth > limits.NESTING:
            raise LimitError(source.point(found.start(), f"brackets may nest at most {limits.NESTING} deep"))


def _explain(source: Source, error: Any) -> str:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    position = len(source.text) if ended else error.pos_in_stream
    expected = error.interactive_parser.accepts()
    rest = source.text[position : position + 60].partition("\n")[0]
    found = re.match(r"\w+|.", rest)
    wanted = sorted({_terminal_text(name) for name in expected} - {"the end of the line"}) or ["the end of the line"]
    message = f"expected {' or '.join(wanted)}, but " + (f"found {quoted(found[0])}" if found else "the line ends")
    hints = (hint for typed, terminal, hint in _HINTS if terminal in expected and re.match(typed, rest))
    return source.point(position, "; ".join([message, *list(hints)[:1]]))


def _terminal_text(name: str) -> str:
    return _TERMINALS.get(name) or quoted(_parser().get_terminal(name).pattern.value.removesuffix(r"\b"))
