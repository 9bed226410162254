"""What only the data can tell a method: the symbols that its columns are named for and, for auto, their kind."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.conditions.tests import outcome_columns
from dgprune.data import cells
from dgprune.data.alphabet import Alphabet
from dgprune.data.columns import occurring
from dgprune.data.needs import Needs
from dgprune.data.symbols import BINARY, checked_alphabet, symbol_text
from dgprune.data.tables import Table
from dgprune.data.text import is_symbol
from dgprune.errors import DataError
from dgprune.experts.columns import offered_experts, sum_to_one
from dgprune.experts.method import Method
from dgprune.experts.methods import AUTO, method_class
from dgprune.runs.model import Model
from dgprune.runs.outcomes import outcome_column

_TELLING_ROWS = 100_000


def is_open(model: Model) -> bool:
    """Whether `suited_method` may change it."""
    return isinstance(model, Method) and model.loss == "log" and model.alphabet is None and model.takes_distributions


def opening_needs(model: Model) -> Needs:
    """What to read before that. A listed expert may turn out to have a column for each symbol."""
    return model.needs._replace(takes_any_column=True) if is_open(model) else model.needs


def for_real_outcomes(auto: Method) -> Method:
    """What auto is for real outcomes: seg with no settings."""
    return replace(method_class("seg")(**{field.name: getattr(auto, field.name) for field in fields(auto)}), kind="seg")


def suited_method[Kind: Model](model: Kind, table: Table) -> Kind | Method:
    """The model for data that begins with this table, whose outcomes may be absent."""
    if not is_open(model) or table.is_sparse:
        return model
    assert isinstance(model, Method)
    names = [name for name in table.names if name not in outcome_columns(model.outcome)]
    if model.kind != AUTO and not any("_" in name for name in names):
        return model
    table, outcomes = table.select(slice(_TELLING_ROWS)), []
    with suppress(DataError):
        outcomes = [value for value in occurring(outcome_column(model, table)[0]).values if not cells.is_missing(value)]
    strays = [value for value in outcomes if not is_symbol(Alphabet(), value)]
    if model.experts:
        names = [name for name in names if name.casefold().startswith(tuple(f"{e.casefold()}_" for e in model.experts))]
    if symbols := _symbols_of(table, names, list(map(symbol_text, strays))):
        return replace(model, alphabet=checked_alphabet(symbols))
    is_real = model.kind == AUTO and all(map(cells.is_number, strays)) and (strays or _passes_one(model, table))
    return for_real_outcomes(model) if is_real else model


def _symbols_of(table: Table, names: Sequence[str], strays: Sequence[str]) -> list[str]:
    """Those that the experts have a column for, as NAME_SYMBOL. `strays` are the outcomes other than 0 and 1.

    Without any, columns such as model_1, model_2 and model_3 may well be three experts, unless they sum to 1.
    """
    ends = [end for stray in strays[: len(names)] if any(name.endswith(end := f"_{stray}") for name in names)]
    if ends:
        end = max(ends, key=len)
        experts = [name.removesuffix(end) for name in names if name.endswith(end)]
    else:
        experts = [] if strays else list(dict.fromkeys(name.rpartition("_")[0] for name in names if "_" in name[1:]))
    own = {e: {name.removeprefix(f"{e}_") for name in names if name.startswith(f"{e}_")} for e in experts}
    if not ends:
        own = {e: its for e, its in own.items() if len(its) > 2 and sum_to_one(table, [f"{e}_{s}" for s in its])}
    if not own:
        return []
    symbols = set.intersection(*own.values()) | {end[1:] for end in ends}
    if len(own) == 1 or not ends:  # another column of that expert's is no symbol
        expert = next(iter(own))
        symbols = {s for s in symbols if _holds_chances(table, f"{expert}_{s}")} | {end[1:] for end in ends}
    # Among real outcomes, a whole number may happen to end the name of an expert, such as lag_7.
    is_sure = not all(map(cells.is_number, symbols)) or sum_to_one(table, [f"{next(iter(own))}_{s}" for s in symbols])
    return sorted(symbols) if is_sure and len(symbols) > 1 and tuple(sorted(symbols)) != BINARY else []


def _holds_chances(table: Table, name: str) -> bool:
    try:
        values = Feature(name).read(table)
    except DataError:
        return False
    return not np.any((values < 0) | (values > 1))


def _passes_one(model: Method, table: Table) -> bool:
    """Whether some advice is no probability."""
    with suppress(DataError):
        for name in model.experts or offered_experts(table, outcome_columns(model.outcome)):
            values = Feature(name).read(table)
            if np.any((values < 0) | (values > 1)):
                return True
    return False
