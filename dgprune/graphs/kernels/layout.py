"""What the kernels work on: a compiled graph's tables, its state, and room for one round's path.

The pool is one array of 8-byte slots, read as doubles or as integers. It holds a link to each generated tree, the
counter of each written node that learns, and rows. A row serves a written edge or a chain of tree nodes:

    weight (2 slots) | children (2) | counter | prior (2, optional) | loss (2) and tally (optional)

The tally is a second counter, which is never discounted. A link is a row's offset plus, in the high half, the number
of context bits that its chain fixes, or AT_START for a start leaf.

In a graph with a baseline, each counter is followed by its expected counts: for each symbol, the sum of the baseline.
Those of a tally are followed by the baseline's totals.
"""

from typing import NamedTuple

import numpy as np

from dgprune.jit.compiling import Array, inlined, record
from dgprune.specialists.rounds import Progress
from dgprune.specialists.weights import Awake

FIRST_ROOT = 2  # the slots before it stay empty, so that an offset of 0 can mean none
DISCOUNTS = FIRST_ROOT + 1  # a Kneser-Ney tree has one for each level, after the link to its root

# Offsets within a row. Those of the optional fields are in `Tables`.
CHILDREN = 2
COUNTER = 4
# A leaf has no children, and keeps its context in their place.
LEAF_CONTEXT = CHILDREN  # the bits themselves if they fit in a word, or else the position of the latest word
LEAF_FLOOR = CHILDREN + 1  # the position at and below which the words are not the context's
# A row's loss is a wide probability under log loss. Otherwise it is 1, and then the sum of the losses.
SUMMED_LOSS = 1
# The baseline's totals: its loss, and the rounds in which it was missing.
BASELINE_LOSS, BASELINE_MISSING, BASELINE_TOTALS = range(3)

HIGH_HALF = 32
LOW_HALF_MASK = 0xFFFFFFFF
AT_START = 2**20  # more bits than any context has

PACKED_KNOWN, PACKED_BYTE, PACKED_WORDS = range(3)  # the columns of a context that comes with its row

# The lanes. A lone tree on the outcomes can be prefetched, and the simplest of those has a fast lane too.
GENERAL, PREFETCHED, FAST = range(3)

EDGE = record(
    row="u4",  # 0 if the edge carries no specialist
    counter="u4",  # the head's, or 0 if its prediction is fixed
    fixed="u4",  # the head's row among the fixed predictions
    next="i4",  # the head's first comparison, or -1
    tree="i4",  # or -1
)
TREE = record(
    prior="f8",  # of the edge into the root, a wide number with the next field
    prior_sunk="f8",
    bits="i8",  # of a whole context
    shift="i8",  # a level takes 2^shift bits
    stride="i8",  # entries of the history to a word of context
    first_level="i8",  # the shallowest that predicts
    source="i8",  # of its contexts, from styles.py
    first_column="i8",  # its first among the levels
)
LEVEL = record(column="i4", reach="i4", lag="i4", counted_under="i4", counted="u1", in_own_row="u1")  # a `Level`
STATUS = record(
    used="i8",  # slots of the pool
    known="i8",  # outcomes of the current sequence
    context="i8",  # the latest 64 bits of them
    byte_so_far="i8",  # for bytes, a 1 and then the bits of the current byte; otherwise 1
    history_start="i8",  # the entry before the current sequence's first
    history_end="i8",  # the latest entry
    history_needed="i8",  # the latest entry that a leaf reads
    full="i8",  # 1 if the trees may not grow
)
WALK = record(link="i8", context="i8")  # how far a prefetch has come down a tree
WALKER = record(jump="i4", place="i4")  # the next comparison of a row that is being routed
ROUTED_ROWS = 32  # at a time


class Tables(NamedTuple):
    """A compiled graph, as the kernels read it. Edge 0 is the dummy edge into the start."""

    comparisons: Array
    edges: Array
    fixed: Array  # a row for each fixed prediction
    trees: Array
    levels: Array  # of the trees that read columns
    powers: Array  # decay^n as wide numbers, two slots each
    sums: Array  # the sums of the first n powers
    symbols: int
    notes_forecasts: int  # 0 if a whole forecast would take too long to note
    symbol_bits: int  # or WHOLE_BYTES
    position_column: int  # these two are -1 unless each row comes with its place in its sequence, and its context
    packed_column: int
    width: int  # of a row
    prior_at: int  # offsets within a row, 0 if absent
    loss_at: int
    tally_at: int
    reserve: int  # the most slots that one round can take
    padded: int  # 1 if the history before a sequence's start is the first symbol, in place of start leaves
    style: int
    lane: int
    rule: int
    warmup: int
    eta: float
    alpha: float
    discount: float
    share: float


class State(NamedTuple):
    """What a running graph has learned, and what it remembers of its sequence."""

    pool: Array
    words: Array  # the pool as integers
    start_leaves: Array  # at a row's offset // width, its start leaf or 0; few rounds read it, so rows stay narrow
    status: Array  # one record
    progress: Progress
    history: Array  # the latest 64 bits of context after each outcome; empty unless a tree looks further back
    missing: Array  # a record for each name that missing values are counted under
    seen: Array  # a record for each comparison


class Baseline(NamedTuple):
    """Where a graph finds the forecast that it corrects, and room to correct it in."""

    first_column: int  # of one for each symbol, or the only one if there are two
    expected_at: int  # how far a counter's expected counts lie from its start
    corrects: Array  # for each fixed prediction, whether it is factors on the baseline
    chances: Array  # this round's baseline, by symbol
    said: Array  # what one node makes of it


class Path(NamedTuple):
    """Room for the work of one round. The written edges come first among its specialists, and then a tree's chains."""

    awake: Awake
    edges: Array  # for each written specialist, its edge
    counters: Array  # or, in a plain round, its counter
    bits: Array  # for each chain, the bits of context that it fixes
    forecast: Array  # for more than two symbols; all 0 between rounds
    walks: Array  # for prefetching
    routes: Array  # the written edges of the next few rounds, in a column for each
    lengths: Array
    walkers: Array
    journal: Array  # if not empty: a count, and then that many rows of trees, among them all that have been changed
    baseline: Baseline | None  # part of the type, so kernels are compiled with it and without it apart

    @classmethod
    def for_graph(cls, graph: Tables, longest: int, walks: int, baseline: Baseline | None) -> Path:
        """Room for up to `longest` specialists."""
        edges, counters, bits = (np.zeros(longest, np.int32) for _ in range(3))
        routes = np.zeros((min(longest, len(graph.edges)) + 1, ROUTED_ROWS), np.int32)
        routing = routes, np.zeros(ROUTED_ROWS, np.int32), np.zeros(ROUTED_ROWS, WALKER)
        journal = np.zeros(0, np.int64)
        return cls(
            Awake.for_up_to(longest),
            edges,
            counters,
            bits,
            np.zeros(graph.symbols),
            np.zeros(walks, WALK),
            *routing,
            journal,
            baseline,
        )


class Batch(NamedTuple):
    """A block of rounds, and room for their results."""

    outcomes: Array  # -1 if unknown
    columns: Array  # a row for each feature, and then for each column that is worked out from them
    words: Array  # the columns as integers
    starts: Array  # whether each round begins a sequence; empty if none does
    p: Array  # filled in unless empty
    losses: Array  # likewise

    @classmethod
    def of(cls, outcomes: Array, columns: Array, starts: Array, p: Array, losses: Array) -> Batch:
        """A batch with both views of its columns."""
        return cls(outcomes, columns, columns.view(np.int64), starts, p, losses)


def round_cells(graph: Tables, path: Path) -> int:
    """About how much work one round is, for `sized_kernel`."""
    return 60 + graph.symbols + len(path.edges)


@inlined
def link_to(row: int, bits: int) -> int:
    """The link to a row whose chain fixes so many bits."""
    return bits << HIGH_HALF | row


@inlined
def row_of(link: int) -> int:
    """The row that a link leads to."""
    return link & LOW_HALF_MASK


@inlined
def bits_of(link: int) -> int:
    """The bits of context that a link's chain fixes."""
    return link >> HIGH_HALF
