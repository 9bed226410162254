"""How far a graph's loss can exceed a pruning's."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.compiled import CompiledGraph


def prior_cost(compiled: CompiledGraph, specialist_depths: Array, terminals: int, terminal_depths: int) -> float:
    """The sum over a pruning's terminal edges of ln(1 / (k x prior)), given k and the sum of their depths.

    `specialist_depths` has the depth of each specialist beside the generated trees' ordinary nodes.
    Counts and priors both pass the range of a double, and the answer can be a tiny logarithm times a huge k.
    """
    with localcontext(prec=40 + terminals.bit_length() // 3, Emax=MAX_EMAX, Emin=MIN_EMIN):
        decay = Decimal(compiled.graph.settings.decay)
        middle, rest = divmod(terminal_depths, terminals)
        depths, counts = np.unique(specialist_depths, return_counts=True)
        mass = sum(
            count * decay ** (depth - middle) for depth, count in zip(depths.tolist(), counts.tolist(), strict=True)
        )
        for tree in compiled.trees:
            levels, growth = tree.generator.levels, tree.arity * decay
            if tree.generator.only_leaves_predict:
                mass += tree.arity**levels * decay ** (tree.depth + levels - middle)
            else:
                series = levels + 1 if growth == 1 else (growth ** (levels + 1) - 1) / (growth - 1)
                mass += series * decay ** (tree.depth - middle)
        ratio = Decimal(mass) * compiled.graph.specialists_per_edge / terminals
        excess = ratio - 1
    with localcontext(prec=24, Emax=MAX_EMAX, Emin=MIN_EMIN):
        logarithm = excess if abs(excess) < 1e-20 else (+ratio).ln()
        return max(0.0, float(terminals * logarithm - rest * (+decay).ln()))


def sharing_cost(share: float, rounds: int) -> float:
    """What the share costs over so many rounds, in nats."""
    return 0.0 if not rounds else math.inf if share == 1 else -rounds * math.log1p(-share)
