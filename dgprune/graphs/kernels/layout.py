"""Where a running graph keeps things.

The pool is one array of 8-byte slots, read as doubles or as integers. It holds the total loss, a link to
each generated tree, and then rows. A row serves a written edge, a written node, or a chain of tree nodes:

    weight (2 slots) | children (2) | counter | prior (2, optional) | ledger: loss (2) and tally (optional)

A link is a row's offset, plus, in the high half, the number of context bits that its chain fixes, or
AT_START for a start leaf.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TOTAL_LOSS = 0
FIRST_ROOT = 2
CHILDREN = 2
COUNTER = 4
TALLY = 2
OFFSET_MASK = 0xFFFFFFFF
AT_START = 2**20  # more bits than any context has

# The clock's entries.
USED, ROWS, SCORED, FIRST_INFINITE, POSITION, KNOWN, RECENT, TAPE_HEAD, TAPE_FLOOR, BYTE = range(10)
TAPE_KEPT = 10  # the last place on the tape that a leaf reads
FULL = 11  # 1 if the trees may not grow
CLOCK_SIZE = 12

# What a comparison reads.
CELL, EARLIER_CELL, EARLIER_OUTCOME, ROUND = range(4)

# Jumps lead to a comparison or, as ~index, to an edge.
COMPARISON = np.dtype(
    [
        ("low", "f8"),
        ("high", "f8"),
        ("reads", "i4"),
        ("feature", "u4"),
        ("lag", "i8"),  # or the modulus of the round number
        ("inside", "i4"),
        ("outside", "i4"),
        ("missing", "i4"),
        ("counted", "i4"),
    ]
)
EDGE = np.dtype(
    [
        ("row", "u4"),  # 0 if the edge carries no specialist
        ("counter", "u4"),  # the head's, or 0 if its prediction is fixed
        ("fixed", "u4"),
        ("next", "i4"),  # the head's first comparison, or -1
        ("tree", "i4"),  # or -1
    ]
)
TREE = np.dtype(
    [
        ("prior", "f8"),  # of the edge into the root, a wide number with the next field
        ("prior_sunk", "f8"),
        ("bits", "i8"),
        ("shift", "i8"),  # a level takes 2^shift bits
        ("stride", "i8"),  # entries of the tape to a word of context
        ("first_level", "i8"),  # the shallowest that predicts
        ("first_column", "i8"),
        ("columns", "i8"),  # 0 if the context is the outcomes alone
    ]
)

# A lone tree on the outcomes can be scouted, and the simplest of those has a fast lane too.
GENERAL, SCOUTED, FAST = range(3)


class Shape(NamedTuple):
    """The scalars of a compiled graph."""

    symbols: int
    width: int
    prior: int  # offsets within a row, 0 if absent
    ledger: int
    reserve: int  # the most slots that one round can take
    symbol_bits: int
    lagged: int  # the first features are those that are read with a lag
    padded: int  # 1 if the history before a sequence's start is the first symbol, in place of start leaves
    style: int
    lane: int
    rule: int
    warmup: int
    eta: float
    alpha: float
    discount: float
    share: float


class Program(NamedTuple):
    """The tables of a compiled graph. Edge 0 is the dummy edge."""

    comparisons: Array
    edges: Array
    fixed: Array
    trees: Array
    context_columns: Array  # features, or -1 for the outcome
    powers: Array  # decay^n as wide numbers, two slots each
    sums: Array  # the sums of the first n powers


class Memory(NamedTuple):
    """What a running graph has learned."""

    pool: Array
    words: Array  # the pool as integers
    start_leaves: Array  # at a row's offset // width, its start leaf or 0; few rounds read it, so rows stay narrow
    clock: Array
    tape: Array  # the latest 64 bits of history after each outcome; empty unless a tree looks further back
    rings: Array  # recent outcomes, then the recent cells of each lagged feature
    # Tests on a missing value of each feature, and then of the outcome: a row for real rounds, and one for
    # same-row tests while peeking.
    misses: Array
    forecast: Array  # of the latest round that needed a whole distribution


class Batch(NamedTuple):
    outcomes: Array  # -1 if unknown
    features: Array  # a row for each feature
    starts: Array  # whether each round begins a sequence; empty if none does
    p: Array  # filled in unless empty
    losses: Array  # likewise
