"""Context-tree weighting. docs/method.md gives its prior."""

import math

from dgprune.errors import ModelError
from dgprune.graphs.generators.base import Generator, TreePrior
from dgprune.graphs.kernels.styles import CTW_TREE


class Ctw(Generator):
    """The Bayesian mixture of all the prunings of the full tree."""

    name = "ctw"
    style = CTW_TREE
    only_leaves_predict = False
    settings = ("alpha",)
    compact_title = "most probable tree"

    def tree_prior(self, symbols: int) -> TreePrior:
        """A node has children with chance 2^(1 - arity)."""
        arity = self.arity(symbols)
        return TreePrior(interior=(arity - 1) * math.log(2), leaf=-math.log1p(-(2.0 ** (1 - arity))))

    def source(self) -> Generator:
        return self

    def check_writable(self, pruned: bool) -> None:
        if not pruned:
            raise ModelError("ctw weights its tree in its own way, so it has no written form; vlmm has the same tree")
