"""What the steps work on: their tables, their memory of earlier rows, and a block of rows."""

from typing import NamedTuple

from dgprune.jit.compiling import Array, record

# A `columns.Step`, with its place in memory.
STEP = record(
    kind="i8",
    first="i8",
    second="i8",
    key="i8",
    size="i8",  # for a key, the record that stands for all those that only a peek has seen, and stays empty
    constant="f8",
    out="i8",  # its column, or a context's first
    at="i8",  # a stream's head within a record; for a key, the size of its records
    late="i8",  # 1 if it reads what arrives with the outcome
    first_lag="i8",
    lags="i8",
)
LAG = record(rows="i8", out="i8")  # 0 rows stands for the count of all that came before
STATUS = record(
    used="i8",  # slots of the cells
    keys="i8",
    sequence="i8",
    latest_group="f8",
)


class Program(NamedTuple):
    """The steps, in an order in which each finds its inputs ready."""

    steps: Array
    lags: Array
    translations: Array  # a row for each TRANSLATE step, with a value for each symbol
    comparisons: Array
    sequence_column: int
    root: int  # the record of the streams that have no key


class Memory(NamedTuple):
    """What the streams keep."""

    cells: Array  # records and rings
    words: Array  # the cells as integers
    records: Array  # a hash table of where each key's record is, or 0; its length is a power of two
    status: Array  # one record
    missing: Array  # scratch for tests


class Rows(NamedTuple):
    """A block whose features are filled in. Rows that have waited for their outcomes come before the new ones."""

    columns: Array
    words: Array  # the columns as integers
    outcomes: Array  # -1 if unknown
    starts: Array  # whether each row begins a sequence; empty if none does
    schedule: Array  # stretches of rows, each with its mode
