"""Saved states on the command line: as a MODEL, and as what --save writes."""

from pathlib import Path
from typing import Any

from dgprune import limits
from dgprune.catalogue import has_model_form, is_state_file, names_state
from dgprune.cli.options import with_choices
from dgprune.errors import DgpruneError, StateError
lazy from dgprune.conditions.tests import DEFAULT_OUTCOME
lazy from dgprune.predictor import Predictor
lazy from dgprune.saving.disk import check_writable


def saved_model(text: str, choices: dict[str, Any], memory: int | str = limits.DEFAULT_MEMORY) -> Predictor | None:
    """The predictor that MODEL names, if it is a state. The options in `choices` may only repeat what it has."""
    if not names_state(text):
        return None
    predictor = Predictor.load(text, memory=memory)
    others = {name: value for name, value in choices.items() if name in ("alphabet", "outcome")}
    if any(value for name, value in choices.items() if name not in others):
        raise StateError(f"{text} is trained already, so its model and settings cannot be changed")
    if not _is_same(with_choices(predictor.model, **others), predictor):
        raise StateError(f"{text} was trained with another outcome or alphabet; leave out --outcome and --alphabet")
    return predictor


def _is_same(model: Any, predictor: Predictor) -> bool:
    same_outcome = (model.outcome or DEFAULT_OUTCOME) == (predictor.model.outcome or DEFAULT_OUTCOME)
    return bool(same_outcome and model.alphabet in (None, predictor.alphabet))


def check_options(path: str, predictor: Predictor, **given: Any) -> None:
    """Refuse a --warmup, --group, --delay or --last that a state was not trained with."""
    for name, value in given.items():
        if value and value != (before := getattr(predictor.engine.options, name)):
            how = f"--{name} {before}" if before else f"no --{name}"
            raise StateError(f"{path} was trained with {how}; leave that option out, or train a new state")


def check_reports(path: str, predictor: Predictor) -> None:
    """Refuse a state that has kept nothing for a report."""
    if not predictor.engine.options.hindsight:
        raise StateError(f"{path} was trained with hindsight=False, so it can score and be sampled, but not report")


def check_save(path: str | None) -> None:
    """Refuse, before any work, a --save that would destroy another kind of file or could not be read back."""
    if path is None:
        return
    if has_model_form(path):
        raise DgpruneError(f"{path} would be taken for a model's name; save to one such as trained.state")
    if Path(path).is_file() and Path(path).stat().st_size and not is_state_file(path):
        raise DgpruneError(f"{path} exists and is not a state file, so it is not overwritten")
    check_writable(path)
