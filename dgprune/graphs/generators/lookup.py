"""Table lookup under absolute loss."""

from dgprune.errors import ModelError
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.kernels.styles import LOOKUP_TREE


class Lookup(Generator):
    """For each context of one length, a specialist that says 0 and one that says 1."""

    name = "lookup"
    corrects_baseline = False
    style = LOOKUP_TREE
    only_leaves_predict = True
    settings = ("eta",)
    loss = "absolute"
    takes_columns = False
    two_symbols_only = True
    pads_history = True
    specialists_per_edge = 2
    best_title = "best lookup table"
    compact_title = "lookup table"

    def tree_prior(self, symbols: int) -> None:
        return None

    def source(self) -> Generator:
        return self

    def check_writable(self, pruned: bool) -> None:
        raise ModelError("lookup keeps two specialists for each context, so it has no written form; try markov")
