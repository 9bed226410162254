"""The best pruning of a DAG, as a minimum cut."""

import math
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from dgprune.data.tables import Array

SOURCE, SINK = 0, 1
# Prunings within this many nats are tied, since rounding would otherwise break exact ties at random.
TIE = 1e-9
_FLOW_BITS = 29


def interior_of_cheapest(vertices: int, tails: Array, heads: Array, costs: Array, uncuttable: Array) -> Array:
    """Which vertices are on the source's side of the cheapest cut that keeps every ancestor there.

    Among ties, the fewest. An infinite cost is paid only if every cut must pay one, and `uncuttable` never.
    """
    # An infinite capacity backwards keeps a vertex's parents with it.
    inner = heads != SINK
    arcs = (
        np.concatenate([tails, heads[inner]]).astype(np.int32),
        np.concatenate([heads, tails[inner]]).astype(np.int32),
    )

    def network(forwards: Array) -> Any:
        return csr_array((np.concatenate([forwards, np.full(inner.sum(), np.inf)]), arcs), (vertices, vertices))

    residual = network(np.where(uncuttable, np.inf, costs))
    side = _reached(residual, np.inf)
    if side[SINK]:
        return _reached(network(np.where(uncuttable, np.inf, 0.0)), np.inf)
    # scipy's flows are 32-bit integers, so each pass fills in what the last left over, on a finer scale.
    while (slack := _across(residual, side)) > TIE / 8:
        unit = 2.0 ** (math.ceil(math.log2(slack)) - _FLOW_BITS)
        capacities = residual.copy()
        capacities.data = (np.minimum(residual.data, unit * (2 ** (_FLOW_BITS + 1) - 1)) / unit).astype(np.int32)
        residual = csr_array(residual - maximum_flow(capacities, SOURCE, SINK).flow * unit)
        side = _reached(residual, unit)
    return _reached(residual, TIE)


def _reached(residual: Any, least: float) -> Array:
    side = np.zeros(residual.shape[0], np.bool_)
    side[breadth_first_order(residual >= least, SOURCE, return_predecessors=False)] = True
    return side


def _across(residual: Any, side: Array) -> float:
    arcs = residual.tocoo()
    return float(arcs.data[side[arcs.row] & ~side[arcs.col]].sum())
