"""A Markov chain whose contexts back off to shorter ones. docs/method.md gives its forecast."""

from dgprune.errors import ModelError
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.generators.markov import Markov
from dgprune.graphs.kernels.styles import KNESER_NEY_TREE


class KneserNey(Markov):
    """The chain of one order, with interpolated Kneser-Ney smoothing in place of alpha."""

    name = "kn"
    style = KNESER_NEY_TREE
    settings = ()
    can_be_target = False
    takes_columns = False
    corrects_baseline = False

    def source(self) -> Generator:
        return self

    def check_writable(self, pruned: bool) -> None:
        raise ModelError("kn smooths its counts in its own way, so it has no written form; markov has the same tree")
