"""What a generator has to say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, cast

from dgprune import limits
from dgprune.conditions.arithmetic import Number
from dgprune.conditions.operands import OUTCOME, Cell, Named, Operand, Outcome, RoundNumber
from dgprune.conditions.tests import Comparison, Condition, Truth, negated
from dgprune.data.symbols import BINARY
from dgprune.errors import LimitError, ModelError, quoted

Context = tuple[int, ...]  # symbol numbers, latest first
START = -1  # ends the context of a start leaf


class TreePrior(NamedTuple):
    """A prior on whole trees, as the cost in nats of each node."""

    interior: float
    leaf: float  # a leaf at the full depth costs nothing, since it had no choice

    def cost(self, arity: int, leaves: int, deepest: int) -> float:
        """The cost of a tree with so many leaves, of which `deepest` lie at the full depth."""
        return (leaves - 1) // (arity - 1) * self.interior + (leaves - deepest) * self.leaf


class Router(NamedTuple):
    """A node above a generator's trees, which predicts nothing."""

    name: str
    test: Condition
    targets: tuple[str, str]


def branch_test(operand: Operand, symbol: int, symbols: Sequence[str]) -> Condition:
    """The test that takes a symbol's branch."""
    if isinstance(operand, Outcome) and tuple(symbols) != BINARY:
        return Comparison(operand, "==", symbols[symbol])
    return Truth(operand) if symbol else negated(Truth(operand))


@dataclass(frozen=True)
class Generator(ABC):
    """A context tree of some depth, on the outcomes or on binary columns. `str` gives it as a .dg file spells it."""

    depth: int
    columns: tuple[Operand, ...] = (OUTCOME,)

    # Every generator states these. They decide what is computed, so none has a default.
    name: ClassVar[str]
    style: ClassVar[int]  # from kernels/styles.py
    only_leaves_predict: ClassVar[bool]

    # These describe an ordinary tree.
    settings: ClassVar[tuple[str, ...] | None] = None  # those that it takes, if not all of a graph's
    loss: ClassVar[str | None] = None  # if the loss is not a setting
    can_be_target: ClassVar[bool] = False  # of a written node
    takes_columns: ClassVar[bool] = True
    corrects_baseline: ClassVar[bool] = True
    on_values: ClassVar[bool] = False  # whether a node's children are just the values that it has seen
    two_symbols_only: ClassVar[bool] = False
    pads_history: ClassVar[bool] = False  # with the first symbol, in place of start leaves
    specialists_per_edge: ClassVar[int] = 1
    roots: ClassVar[int] = 1  # how many trees it has
    best_title: ClassVar[str] = "best pruning"
    compact_title: ClassVar[str] = "compact pruning"

    def __post_init__(self) -> None:
        if not isinstance(self.depth, int) or self.depth < 0:
            raise ModelError(f"the depth of {self.name} must be a whole number from 0, not {quoted(self.depth)}")
        if self.levels > limits.DEPTH or len(self.columns) > limits.CONTEXT_COLUMNS:
            raise LimitError(
                f"a generated tree may have at most {limits.DEPTH:,} levels (depth times columns)"
                f" and {limits.CONTEXT_COLUMNS} columns"
            )
        if not (self.takes_columns or self.on_outcomes):
            raise ModelError(f"{self.name} takes its context from the outcomes alone")

    @classmethod
    def called_with(cls, arguments: Sequence[Operand]) -> Generator:
        """The generator of a call in a .dg file: here a depth, and then any columns."""
        depth, *columns = arguments
        if not (isinstance(depth, Number) and 0 <= depth.value <= limits.DEPTH and depth.value.is_integer()):
            raise ModelError(f"a depth is a whole number from 0 to {limits.DEPTH:,}, as in {cls.name}(8)")
        for column in columns:
            if isinstance(column, RoundNumber):
                raise ModelError("the round number cannot be a context; for a column of this name, write `t`")
            if type(column) not in (Cell, Outcome) or column.lags:
                raise ModelError(f"{cls.name} takes the names of binary columns; for {column}, use each({column})")
        return cls(int(depth.value), tuple(columns) or (OUTCOME,))

    @abstractmethod
    def tree_prior(self, symbols: int) -> TreePrior | None:
        """The prior on trees whose cost bounds the regret. None for a specialist an edge, which has a graph's bound."""

    @abstractmethod
    def source(self) -> Generator:
        """The generator that a sample is drawn from."""

    @property
    def levels(self) -> int:
        """How many questions a context answers."""
        return self.depth * len(self.columns)

    @property
    def on_outcomes(self) -> bool:
        """Whether the context is the outcomes alone."""
        return self.columns == (OUTCOME,)

    def arity(self, symbols: int) -> int:
        """How many children a node has, beside its start leaf. 0 if only the data can tell."""
        return symbols if self.on_outcomes else 2

    def level_operand(self, level: int, root: int = 0) -> Operand:
        """What the nodes of a level test, in one of the trees."""
        lag, column = divmod(level, len(self.columns))
        return replace(cast(Named, self.columns[column]), lag=lag + 1)

    @property
    def operands(self) -> list[Operand]:
        """What it reads, as far back as it goes."""
        return [replace(cast(Named, column), lag=max(self.depth, 1)) for column in self.columns]

    def root_depth(self, root: int) -> int:
        """How many routers lie above one of the trees."""
        return 0

    def root_name(self, prefix: str, root: int) -> str:
        """What a tree's root is called when it is written out."""
        return prefix

    def routers(self, prefix: str, symbols: Sequence[str]) -> Iterator[Router]:
        """The nodes that choose among the trees, the first of them called `prefix`."""
        return iter(())

    def rule_steps(self, root: int, context: Context) -> tuple[str, ...] | None:
        """A context in a rule's words, if its tests would not read well."""
        return None

    def check_writable(self, pruned: bool) -> None:
        """Refuse if the tree, or else a pruning of it, has no form as written nodes."""
        return

    def __str__(self) -> str:
        columns = () if self.on_outcomes else self.columns
        return f"{self.name}({', '.join(map(str, [self.depth, *columns]))})"
