"""Model names, as typed on the command line: name[:argument][,key=value...], or file.dg[,key=value...]."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dgprune import limits
from dgprune.ensembles.auto import Auto
from dgprune.ensembles.ensemble import over_models
from dgprune.errors import LimitError, ModelError, quoted, suggestion
from dgprune.experts.method import Prior, expert_names, plain_prior
from dgprune.experts.methods import AUTO, METHODS, method_class
from dgprune.graphs.built_in import each, generated, operands_and_settings
from dgprune.graphs.generators import GENERATORS
from dgprune.runs.model import Model
lazy from dgprune.experts.methods.hmm import Chance, hmm_of
lazy from dgprune.graphs.language.parser import load

_RANGE = re.compile(r"([\w-]+:)([0-9]{1,9})\.\.([0-9]{1,9})(.*)")
_FILE = re.compile(r"(.*\.dg)(?:\s*[,:]([^/\\]*))?", re.IGNORECASE | re.DOTALL)
_STATE_START = re.compile(rb"PK\x03\x04.{26}dgprune\.json", re.DOTALL)  # a zip, and the name of its first member


def _names() -> tuple[str, ...]:
    return (*GENERATORS, "auto", *METHODS)


def file_and_settings(text: str) -> tuple[str, list[str]] | None:
    """A graph file's path, and the settings after it. The path ends at the last .dg, so it may hold commas and =."""
    if not (found := _FILE.fullmatch(text.strip())):
        return None
    return found[1], [] if found[2] is None else found[2].split(",")


def has_model_form(text: str) -> bool:
    """Whether a text is written as a built-in model or a graph file is."""
    return file_and_settings(text) is not None or re.split("[:,(]", text)[0] in _names()


def is_model_name(text: str) -> bool:
    """Whether a command-line argument is a model, rather than data."""
    return text.lower().endswith(".dg") or (has_model_form(text) and not Path(text).is_file())


def is_state_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as a saved state does. It may still be damaged."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():  # reading a pipe would use it up
            with Path(path).open("rb") as file:
                return _STATE_START.match(file.read(64)) is not None
    return False


def names_state(text: str | os.PathLike[str]) -> bool:
    """Whether a MODEL is a saved state. A file that has a model's name does not hide the model."""
    return not has_model_form(os.fspath(text)) and is_state_file(text)


def model(text: str | os.PathLike[str] | Model) -> Model:
    """A model from its name or file, as on the command line.

    Args:
        text: A name or the path of a .dg file, with any settings, such as "vlmm:40,decay=0.75" or
            "hand.dg,discount=0.99". A model is returned as it is.

    Returns:
        The model.

    >>> import dgprune
    >>> dgprune.model("vlmm:40,decay=0.75") == dgprune.vlmm(40, decay=0.75)
    True
    """
    if isinstance(text, Model):
        return text
    if not isinstance(text, str | os.PathLike):
        raise ModelError(f"expected a model or its name, not {quoted(text)}")
    text = os.fspath(text).strip()
    head, *over = re.split(r"[:,]\s*over=", text, maxsplit=1)
    name, *parts = [part.strip() for part in re.split("[:,]", head)]
    if "\0" not in text and (name not in _names() or not over) and (file := file_and_settings(text)):
        graph, settings = load(file[0]), parse_settings(file[1])
        return graph.with_settings(**settings) if settings else graph
    if names_state(text):
        raise ModelError(
            f"{text} is a saved state, and a model is needed here; a state goes to score, report, draw and simulate,"
            " or after --state (in Python, to score, simulate and Predictor.load)"
        )
    if name not in _names() and text.endswith(".state"):
        raise ModelError(f"{text} is damaged, or is not a state file" if Path(text).exists() else f"there is no {text}")
    if name not in _names():
        advice = (
            f"write {text.replace('(', ':').rstrip(')')}"
            if name.split("(")[0] in _names()
            else suggestion(name, _names())
        )
        raise ModelError(f"unknown model {quoted(name)} (a graph file's name ends in .dg); {advice}")
    if name == "each" and not over:
        operands, pairs = operands_and_settings(head[len(name) :].lstrip()[1:])
        return each(*operands, **parse_settings(pairs))
    arguments = [part for part in parts if "=" not in part]
    settings = parse_settings([part for part in parts if "=" in part])
    if name in METHODS:
        if arguments:
            keys = ", ".join(f"{key}=..." for key in method_class(name).takes) or "no settings"
            raise ModelError(f"{name} takes {keys}, not {quoted(arguments[0])}")
        method_class(name).checked_settings(settings)  # lest one be taken for an argument of combine
        return combine(name, experts=None, prior=None, over=over[0] if over else None, **settings)
    if over:
        raise ModelError(f"over= goes with a way to combine experts, such as switching, not with {name}")
    if name == "auto":
        if parts not in ([], ["bytes"]):
            raise ModelError("auto has no settings")
        return Auto(name=text, on_bytes=bool(parts))
    if not arguments or not re.fullmatch("[0-9]{1,100}", arguments[0]) or "" in arguments:
        raise ModelError(f"{name} needs a depth from 0 to {limits.DEPTH:,}, as in {name}:8")
    return generated(name, int(arguments[0]), tuple(arguments[1:]), **settings)


def parse_settings(pairs: list[str] | tuple[str, ...]) -> dict[str, str]:
    """Texts such as decay=0.75, by key. The values stay text."""
    settings: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.rpartition("="))
        if not equals or key in settings:
            raise ModelError(f"{quoted(key)} is given twice" if equals else f"expected key=value, not {quoted(pair)}")
        settings[key] = value
    return settings


def models(given: Iterable[str | os.PathLike[str] | Model] | str) -> list[Model]:
    """Models or their names, in a list or joined by +. A name such as markov:0..8 stands for nine."""
    if not isinstance(given, Iterable):
        raise ModelError(f"expected a list of models or their names, not {quoted(given)}")
    names: list[str | os.PathLike[str] | Model] = []
    for part in re.split(r"(?<![0-9][eE])\+", given) if isinstance(given, str) else given:
        if isinstance(part, str) and "over=" in part:
            raise ModelError("over= cannot be nested")
        if isinstance(part, str) and (found := _RANGE.fullmatch(part)):
            depths = range(int(found[2]), int(found[3]) + 1)[: limits.MEMBERS + 1]
            names += [f"{found[1]}{depth}{found[4]}" for depth in depths]
        else:
            names.append(part)
        if len(names) > limits.MEMBERS:
            raise LimitError(f"at most {limits.MEMBERS} models can be combined")
    return list(map(model, names))


def combine(
    method: str,
    /,
    *,
    experts: Sequence[str] | None = None,
    over: Sequence[Model | str | os.PathLike[str]] | str | None = None,
    prior: Prior | None = None,
    **settings: Any,
) -> Model:
    """A way to combine experts. docs/choosing.md says which method suits which job.

    Args:
        method: Its name, such as "auto", "fixed-share" or "seg".
        experts: The columns of X to combine. Default: all that hold forecasts.
        over: Graphs and generators to combine in place of columns, or their names.
        prior: A positive weight for each expert, by name or in order. Default: the same for each.
        **settings: The method's own, such as rate or eta.

    Returns:
        The model.

    >>> import dgprune
    >>> orders = dgprune.combine("bayes", over=[dgprune.markov(0), "markov:1..2"])
    >>> dgprune.evaluate(orders, "10" * 50).best.name
    'markov:1'
    """
    chosen = method_class(method)(name=method, kind=method, prior=plain_prior(prior), experts=expert_names(experts))
    if over is None:
        return chosen.with_settings(**settings)
    if experts is not None:
        raise ModelError("give experts (columns) or over (models), not both")
    if method == AUTO:
        raise ModelError("auto combines columns; for models, use a method such as switching")
    return over_models(chosen.with_settings(**settings), models(over))


def hmm(
    start: Hashable,
    emits: Mapping[Any, str | Model],
    edges: Iterable[tuple[Hashable, Hashable, Chance]],
    *,
    over: Sequence[Model | str | os.PathLike[str]] | str | None = None,
) -> Model:
    """Experts who take turns by a chain of your own.

    Args:
        start: The state that the chain starts in.
        emits: Each expert state's expert, which is a column of forecasts or a model. All other states are silent.
        edges: Each is (from, to, probability). The probability may be a function of t, the number of rounds so far.
            Those from each state sum to 1, and silent states form no cycle.
        over: Graphs and generators to run in place of columns, or their names. `emits` then gives their names.

    Returns:
        A model for `evaluate` or `Predictor`. Its report has `posterior` and `likeliest_sequence`.

    >>> import dgprune
    >>> edges = [("draw", "A", 0.5), ("draw", "B", 0.5), ("A", "A", 0.9), ("A", "B", 0.1), ("B", "B", 1)]
    >>> handover = dgprune.hmm("draw", {"A": "a", "B": "b"}, edges)
    >>> dgprune.evaluate(handover, [1, 1, 0, 0], {"a": [0.9] * 4, "b": [0.1] * 4}).best.segments
    [Segment(expert='a', first=0, last=1), Segment(expert='b', first=2, last=3)]
    """
    given = [*(models(over) if over is not None else ()), *(each for each in emits.values() if isinstance(each, Model))]
    members = {member.name: member for member in given}
    if any(members[member.name] != member for member in given):
        raise ModelError("two of an HMM's models have one name")
    chain = hmm_of(start, {state: getattr(each, "name", each) for state, each in emits.items()}, edges)
    if not members:
        return chain
    for name in set(chain.experts or ()) ^ members.keys():
        raise ModelError(f"{quoted(name)} must be both among the models and the expert of some state")
    return over_models(chain, [members[name] for name in chain.experts or ()])
