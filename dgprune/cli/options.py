"""The options that several commands share."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from dgprune import limits
from dgprune.catalogue import combine, file_and_settings, parse_settings
from dgprune.catalogue import model as named_model
from dgprune.data.dates import ORDERS
from dgprune.ensembles.auto import Auto, with_known
from dgprune.ensembles.ensemble import Ensemble
from dgprune.errors import DgpruneError, ModelError
from dgprune.experts.method import Method, plain_prior
from dgprune.runs.last import checked_last
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.settings import LOSSES
lazy from dgprune.data.arranging import Roles
lazy from dgprune.files.notation import Notation
lazy from dgprune.files.sources import Source
lazy from dgprune.graphs.language.parser import parse_outcome

_FORMATS = ("table", "chars", "words", "lines", "bits")


type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _all(*options: Callable[[Any], Any]) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _delay(text: str) -> int | str:
    if re.fullmatch(r"[+-]?[0-9.,]*[0-9][0-9.,]*|\s*", text) and not text.isdecimal():
        raise click.BadParameter(f"{text!r} is neither a whole number of rows nor a column")
    return int(text) if text.isdecimal() else text


def _known(text: str) -> str | tuple[str, ...]:
    return text if text == "all" else tuple(_listed(text))


def last_option(meaning: str) -> Decorator:
    """--last, with what it means to one command."""
    return click.option("--last", metavar="N|P%", callback=lambda _, __, value: checked_last(value), help=meaning)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
known_option = click.option(
    "--known", type=_known, metavar="A,B,...|all", help="The columns that are known before their row's outcome."
)
_alphabet_option = click.option("--alphabet", metavar="A,B,...", help="The symbols, in order: ACGT, or rain,sun.")
_outcome_option = click.option("--outcome", metavar="TEST", help='A column, or a test such as "rain > 0". Default: y.')
graph_options = _all(
    click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A setting, such as decay=0.75."),
    _alphabet_option,
)
data_options = _all(
    click.option("--separator", metavar="TEXT", help="What stands between the symbols on a line, such as '>'."),
    click.option("--encoding", metavar="NAME", help="That of DATA, such as utf-16 or windows-1252. Default: UTF-8."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where numbers leave it open."),
    click.option("--dates", type=click.Choice(ORDERS), help="The order of day, month and year, where it is open."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--order-by", metavar="COLUMN", help="Sort the rows by this column first."),
    click.option("--keep-order", is_flag=True, help="Take the rows as they come, whatever their dates."),
)
_sequence_options = _all(
    click.option("--format", "form", type=click.Choice(_FORMATS), help="How to read DATA."),
    data_options,
    click.option("--group", metavar="COLUMN", help="A column whose values each have their own history."),
)
_round_options = _all(
    _sequence_options,
    click.option(
        "--delay",
        default="0",
        type=_delay,
        metavar="N|COLUMN",
        help="Learn each outcome N rows late, or once the column's value changes.",
    ),
)
scoring_options = _all(_outcome_option, _sequence_options)
reading_options = _all(_alphabet_option, _outcome_option, _round_options)
run_options = _all(
    graph_options,
    _outcome_option,
    known_option,
    click.option("--loss", type=click.Choice(LOSSES), help="The loss of a graph. Default: log."),
    click.option("--experts", metavar="A,B,...|all", help="The forecasts for a method, or auto, to combine."),
    click.option("--prior", metavar="A=2,B=1,...", help="The experts' prior weights, by name or in order."),
    _round_options,
    click.option("--warmup", type=click.IntRange(0), help="Rounds of each sequence that are history only."),
    click.option(
        "--memory",
        default=f"{limits.DEFAULT_MEMORY >> 30}G",
        show_default=True,
        metavar="SIZE",
        help="The limit for a growing tree.",
    ),
)


def _listed(text: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])]


def with_experts(model: Model, experts: str | None, prior: str | None) -> Model:
    """The model with the values of --experts and --prior."""
    if isinstance(model, Ensemble) and experts is None:
        return replace(model, method=with_experts(model.method, None, prior))  # type: ignore[arg-type]
    if isinstance(model, Auto) and experts is not None:
        if model.on_bytes or (model.forest and model.forest.known):
            raise ModelError("with --experts, auto combines forecasts, and takes neither --known nor bytes")
        model = replace(combine(model.name), outcome=model.outcome, alphabet=model.alphabet)
    if not isinstance(model, Method):
        raise ModelError(
            f"--experts and --prior go with a way to combine columns, such as fixed-share, not {model.name}"
        )
    if experts is not None and experts != "all":
        model = replace(model, experts=tuple(_listed(experts)))
    if prior is not None:
        model = replace(model, prior=plain_prior(parse_settings(_listed(prior)) if "=" in prior else _listed(prior)))
    return model


def chosen_model(text: str, **choices: Any) -> Model:
    """The model that MODEL and its options name."""
    return with_choices(named_model(text), **choices)


def with_choices(
    model: Model,
    settings: Sequence[str] = (),
    alphabet: str | None = None,
    outcome: str | None = None,
    loss: str | None = None,
    experts: str | None = None,
    prior: str | None = None,
    known: str | Sequence[str] | None = None,
) -> Model:
    """The model with the options that describe one."""
    model = with_known(model, known)
    changes = parse_settings([*settings, f"loss={loss}"] if loss else list(settings))
    if changes:
        model = model.with_settings(**changes)
    if alphabet is not None:
        model = with_alphabet(
            model, _listed(alphabet) if "," in alphabet else alphabet.split() if " " in alphabet else alphabet
        )
    if outcome is not None:
        model = replace(model, outcome=parse_outcome(outcome))
    return model if experts is None and prior is None else with_experts(model, experts, prior)


def take_source(paths: Sequence[str], choices: dict[str, Any]) -> Source:
    """The data, with the options that say how to read it. Those are taken out of `choices`."""
    if choices.get("separator"):
        choices["separator"] = choices["separator"].replace("\\n", "\n").replace("\\t", "\t")
    notation, roles = (
        {field.name: choices.pop(field.name) for field in fields(kind) if field.name in choices}
        for kind in (Notation, Roles)
    )
    return Source(tuple(paths), Notation(**notation), Roles(**roles))


def check_suffix(output: str | None, suffixes: tuple[str, ...]) -> None:
    """Refuse to overwrite a file of another kind."""
    if output and Path(output).is_file() and not output.lower().endswith(suffixes):
        raise DgpruneError(f"{output} exists and is not a {suffixes[0]} file, so it is not overwritten")


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """Refuse, before any work, an output that would overwrite an input or could not be written."""
    graphs = [file[0] for file in map(file_and_settings, inputs) if file]
    taken = {Path(name).resolve() for name in (*inputs, *graphs)}
    for output in filter(None, outputs):
        if (path := Path(output).resolve()) in taken:
            raise DgpruneError(f"writing {output} would overwrite another of this command's files; choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise DgpruneError(
                f"cannot write {output}: " + ("it is a folder" if path.is_dir() else "its folder does not exist")
            )
        taken.add(path)
