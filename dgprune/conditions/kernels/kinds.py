"""The kinds of step that work out a column, and the layout of what they remember."""

# These read their own row alone.
CONSTANT, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER = range(6)
ORDER = 6  # -1, 0 or 1, as the first column is below, at or above the second
OUTCOME = 7  # the number of the row's own symbol
TRANSLATE = 8  # from a symbol's number to a value
TEST = 9  # 1 if it holds
SEQUENCE = 10  # a number that rises at each new sequence
# These find the record of a key: a column's value, within the record of another key if there is one.
KEY = 11
GROUP = 12  # a missing value stands for the latest group
# These are streams. Each keeps something of the earlier rows, in every record.
LAGS, SUM, MEAN, MINIMUM, MAXIMUM, CONTEXT = range(13, 19)

NO_COLUMN = -1

# A record begins with its key. The head of each of its streams follows.
KEY_STEP, KEY_PARENT, KEY_VALUE, KEY_SLOTS = range(4)

# Every head has these. A head of an earlier sequence counts as empty.
HEAD_SEQUENCE, HEAD_COUNT = range(2)
# Lags and windows keep a ring of entries, which grows as it fills.
HEAD_RING, HEAD_ROOM, HEAD_CURSOR, HEAD_TOTAL = range(2, 6)
# A context keeps the bits of its current byte, and then its words, the latest first.
HEAD_BYTE, HEAD_WORDS = range(2, 4)
WHOLE_BYTES = 0  # in place of a symbol's bits: the context takes bits eight at a time, each byte from its high bit

# A window's entry is a sum in two parts, for twice a double's precision, and the count of its values.
WINDOW_ENTRY = 3
FIRST_ROOM = 4  # the entries that a ring starts with
SHORT_RING = 8  # lags that reach no further keep their ring in their head


def entry_slots(kind: int) -> int:
    """The size of each entry in a stream's ring."""
    return 1 if kind == LAGS else WINDOW_ENTRY


def head_slots(kind: int, size: int) -> int:
    """The size of a stream's head. A context's `size` is in words."""
    if kind == CONTEXT:
        return HEAD_WORDS + size
    if kind == LAGS:
        return HEAD_TOTAL + (size if size <= SHORT_RING else 0) if size else HEAD_RING
    return HEAD_TOTAL + WINDOW_ENTRY
