"""Markov models as decision graphs (Freund, Schapire, Singer and Warmuth 1997, section 4.1)."""

from dgprune.graphs.generators.base import Generator
from dgprune.graphs.kernels.styles import PLAIN_TREES


class Markov(Generator):
    """The chain of one order: only the deepest contexts predict."""

    name = "markov"
    style = PLAIN_TREES
    only_leaves_predict = True
    can_be_target = True

    def tree_prior(self, symbols: int) -> None:
        return None

    def source(self) -> Generator:
        return self


class Vlmm(Generator):
    """The full tree, in which every context predicts. Its prunings are the variable-length Markov models."""

    name = "vlmm"
    style = PLAIN_TREES
    only_leaves_predict = False
    can_be_target = True

    def tree_prior(self, symbols: int) -> None:
        return None

    def source(self) -> Generator:
        return Markov(self.depth, self.columns)
