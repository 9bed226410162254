"""A tree with a node for every value that it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

from dgprune.conditions.arithmetic import Number
from dgprune.conditions.operands import Operand
from dgprune.errors import ModelError
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.kernels.styles import PLAIN_TREES


@dataclass(frozen=True)
class Each(Generator):
    """Its root, then a node for each value of the first operand, then one for each pair with the second, and so on.

    A missing value ends the walk at a leaf of its own, as the start of a sequence does in the other trees.
    """

    name = "each"
    style = PLAIN_TREES
    only_leaves_predict = False
    can_be_target = True
    on_values = True

    @classmethod
    def called_with(cls, arguments: Sequence[Operand]) -> Generator:
        if not arguments or any(isinstance(argument, Number) for argument in arguments):
            raise ModelError("each takes columns or other operands, and no depth, as in each(carrier, origin)")
        return cls(1, tuple(arguments))

    @property
    def on_outcomes(self) -> bool:
        return False

    @property
    def operands(self) -> list[Operand]:
        return list(self.columns)

    def arity(self, symbols: int) -> int:
        return 0

    def level_operand(self, level: int, root: int = 0) -> Operand:
        return self.columns[level]

    def tree_prior(self, symbols: int) -> None:
        return None

    def source(self) -> Generator:
        return _Leaves(self.depth, self.columns)

    def check_writable(self, pruned: bool) -> None:
        if not pruned:
            raise ModelError("each takes its nodes from the data, so it has no written form; try report --pruned")

    def __str__(self) -> str:
        return f"each({', '.join(map(str, self.columns))})"


class _Leaves(Each):
    only_leaves_predict = True
