"""Auto as the classifiers of other libraries need it."""

from dgprune.ensembles.auto import Auto
from dgprune.forests.model import Forest, Settings
from dgprune.graphs.language.parser import parse_outcome

# A name of its own for the outcome leaves a feature free to be called y.
_OUTCOME = parse_outcome("`(class)`")
# Rows that have no order do not drift, so nothing is worth forgetting.
_STEADY = Settings(discount=1.0, share=0.0, drift=0.0, blend_drift=0.0)


def auto_for(classes: int, ordered: bool = True) -> Auto:
    """For classes that are numbered from 0, with every feature known in advance."""
    forest = Forest("all", Settings() if ordered else _STEADY)
    return Auto(name="auto", outcome=_OUTCOME, alphabet=tuple(map(str, range(max(classes, 2)))), forest=forest)
