"""What a forest's kernels work on."""

from typing import NamedTuple

from dgprune.forests.model import Settings
from dgprune.jit.compiling import Array, index, inlined, record
from dgprune.specialists.weights import Awake

RECENT = 2**13  # the learned rounds whose inputs are kept, for choosing tests
SLOTS = RECENT + 8  # rows that lay a power of two apart would compete for the same lines of the cache
CODES = 63  # the most values that a test can tell apart
DEPTH = 32
WINNERS = 32
SAMPLE = 256  # the most rounds that a leaf chooses its test from
PATH = 64  # places for a tree's nodes from its root to a leaf, and to spare; a power of two is quick to divide by
TOGETHER = 8  # inputs whose values in a round share a line of the cache

# The first layer has no base, and the second has the first's mean. The other two do the same with the regression.
LAYERS = 4
OUTPUTS = LAYERS + 1
UNIFORM, REGRESSION, FIRST_MEAN = range(3)  # the rows of `Scratch.said`, with a mean for each layer

# How a source gets its value from its `first` column, and its `second`.
NUMBER, DIFFERENCE, MONTHS, HOURS, RECORD, VALUE, LABEL, SYMBOL, MONTH, WEEKDAY, HOUR = range(11)
SOURCE = record(
    kind="i8",
    first="i8",
    second="i8",  # for a record, the source whose values have it
    symbol="i8",  # that a record is of
    fewest="i8",  # a record wakes once its column has had more values than this
    gate="i8",  # a source that wakes this one when it wakes itself, or -1
    reference="i8",  # for one on trial, the source whose centre and scale suit it; or else -1
    is_lag="?",  # whether it is its reference, one row earlier
    is_current="?",  # whether it reads a column in the round's own row, and nothing else
    input="i8",  # its number once it is awake, or else -1
)
INPUT = record(
    source="i8",
    centre="f8",
    scale="f8",  # 0 until it has had two values
    seen="i8",  # learned rounds in which it had a value
    values="i8",  # how many of those were new to the table of values
)
NODE = record(
    input="i4",  # -1 for a leaf
    child="i4",  # the edge for a test that fails; the one for a test that holds is next
    low="f8",  # the test holds for a number from low to high,
    high="f8",
    codes="i8",  # and for the codes whose bits these are
    rounds="i4",  # until a leaf looks for a test
    wait="i4",  # that it had last time
    latest="i8",  # its latest round
)
TREE = record(root="i8", nodes="i8", room="i8")
STATUS = record(rows="i8", learned="i8", inputs="i8", tested="i8", wins="i8")

# The slots of an edge in the pool: two wide numbers, and then each symbol's count and expected count.
PRIOR, COUNTS = 2, 4
# The slots of a value's entry: three of its own, and then for each symbol a weight, its variance and a total.
LAST_USED, ROUNDS, CODE, PER_SYMBOL = range(4)


class State(NamedTuple):
    """All that a forest has learned. Arrays with a row for each input have room for every source."""

    status: Array  # one record
    sources: Array
    waking_order: Array  # the sources, by their columns' names
    evidence: Array  # for each source on trial: three sums, and then one for each symbol
    inputs: Array
    weights: Array  # [input, symbol, weight or its variance]; the intercept's come first
    rates: Array  # of the symbols, lately
    keys: Array  # of the table of values, or 0
    entries: Array
    coded: Array  # [input, code]: the bits of a label
    recent: Array  # of the inputs: see `recent_at`. A round's slot is its number modulo RECENT
    outcomes: Array  # [round % RECENT]
    bases: Array  # [layer, round % RECENT, symbol]
    gaps: Array  # [tree, round % RECENT]: back to the round before in the same leaf, or 0
    trees: Array
    nodes: Array
    pool: Array  # the nodes' edges, and then the weights of the last mixture
    saved: Array  # for each node of the first layer, a wide number: its likelihood over its parent's
    tested: Array  # the inputs that a test may read
    winners: Array  # the inputs of the latest tests that saved much
    exponents: Array  # of the blend
    covariance: Array  # of those


class Scratch(NamedTuple):
    """Room for one round."""

    values: Array  # of the inputs: a number or a code, and NaN if missing
    bits: Array  # of the values that are codes, or 0
    scaled: Array
    keys: Array  # of the inputs' values, or 0
    entries: Array  # where those are, or -1
    said: Array  # [output, symbol]
    tree_said: Array  # [tree, symbol]; the blend's come last
    node_said: Array  # [depth, symbol]
    paths: Array  # the nodes that the round reaches, with PATH places for each tree
    leaves: Array  # for each tree, its last place in the paths
    logs: Array  # [output, symbol]
    vectors: Array  # three with a place for each output
    sample: Array  # the slots of a leaf's rounds
    sampled: Array  # an input's values in those
    errors: Array  # [symbol, round of the sample]: a residual and its variance, in one integer
    sums: Array  # of errors: [side of a test, symbol]
    sorted: Array


class Batch(NamedTuple):
    """Some rounds, with all the columns of their history."""

    columns: Array
    words: Array  # the columns as integers
    outcomes: Array
    p: Array
    positions: int  # the column of the rounds' places in their sequences
    warmup: int


class Work(NamedTuple):
    """What the kernels are handed."""

    settings: Settings
    state: State
    scratch: Scratch
    awake: Awake
    batch: Batch
    many: int | None  # the number of symbols, or None for two, which compiles to tighter loops


@inlined
def base_of(layer: int) -> int:
    """The row of `Scratch.said` that a layer's trees correct."""
    if layer % 2:
        return FIRST_MEAN + layer - 1
    return REGRESSION if layer else UNIFORM


@inlined
def recent_at(number: int, slot: int) -> int:
    """Where `State.recent` has an input's value in the round at this slot.

    A leaf tries many inputs on a few scattered rounds, so neighbouring inputs lie together.
    """
    return index((number // TOGETHER * SLOTS + slot) * TOGETHER + number % TOGETHER)
