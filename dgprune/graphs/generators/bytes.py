"""Context trees for the bits of a file."""

from collections.abc import Iterator, Sequence

from dgprune.conditions.operands import Operand, Outcome, RoundNumber
from dgprune.conditions.tests import Comparison
from dgprune.graphs.generators.base import Context, Generator, Router, branch_test
from dgprune.graphs.kernels.styles import BYTE_TREES

# Three tests find a bit's place in its byte.
_PLACE_TESTS = 3


def _bits_so_far(root: int) -> Context:
    """The start of the current byte that leads to one of the trees, high bit first."""
    return tuple(int(bit) for bit in f"{root + 1:b}"[1:])


class Bytes(Generator):
    """A tree for each way that a byte can begin. Its context is the earlier bytes, each from its high bit."""

    name = "bytes"
    style = BYTE_TREES
    only_leaves_predict = False
    takes_columns = False
    two_symbols_only = True
    pads_history = True
    roots = 255

    def tree_prior(self, symbols: int) -> None:
        return None

    def source(self) -> Generator:
        return self

    def level_operand(self, level: int, root: int = 0) -> Operand:
        return Outcome(lag=len(_bits_so_far(root)) + 8 * (level // 8 + 1) - level % 8)

    def root_depth(self, root: int) -> int:
        return _PLACE_TESTS + len(_bits_so_far(root))

    def root_name(self, prefix: str, root: int) -> str:
        return f"{prefix}_b{root}"

    def routers(self, prefix: str, symbols: Sequence[str]) -> Iterator[Router]:
        def after_bits(root: int, place: int) -> str:
            return self.root_name(prefix, root) if len(_bits_so_far(root)) == place else f"{prefix}_p{place}_{root}"

        def among_places(low: int, high: int) -> str:
            if high - low == 8:
                return prefix
            return after_bits(0, low) if high - low == 1 else f"{prefix}_t{low}{high}"

        for span in (8, 4, 2):
            for low in range(0, 8, span):
                middle, high = low + span // 2, low + span
                test = Comparison(RoundNumber(modulus=8), "<", float(middle))
                yield Router(among_places(low, high), test, (among_places(low, middle), among_places(middle, high)))
        for place in range(8):
            for root in range(2**place - 1):
                bit = branch_test(Outcome(lag=place - len(_bits_so_far(root))), 1, symbols)
                targets = (after_bits(2 * root + 2, place), after_bits(2 * root + 1, place))
                yield Router(after_bits(root, place), bit, targets)

    def rule_steps(self, root: int, context: Context) -> tuple[str, ...]:
        so_far = "".join(map(str, _bits_so_far(root)))
        steps = [f"byte so far {so_far or 'empty'}"]
        if context:
            earlier = ("".join(map(str, context[start : start + 8])) for start in range(0, len(context), 8))
            steps.append(f"earlier bytes {' '.join(earlier)}")
        return tuple(steps)
