"""Turning labels into doubles in bulk. data/identities.py says what an identity is."""

import math

from dgprune.jit.compiling import Array, inlined, kernel, scrambled, signed

MOST_DIGITS = 15
_MANTISSA_BITS = 52
_LEAST_EXPONENT = 1535  # as a double stores it: that of 2^512
_DASHES_IN_A_UUID = 4
_LONGEST_WORD = len("false")
_ZERO, _NINE, _LOWER_A, _LOWER_Z, _LOWER_N, _LOWER_T, _LOWER_F, _DASH = b"09azntf-"
_UNDERSCORE, _AT, _SLASH, _COLON = b"_@/:"
_LOWER_CASE = 32  # the bit that makes a letter so


@inlined
def _hash(data: Array, first: int, last: int) -> int:
    """The bits of a double of at least 2^512 in size, of which 62 depend on the text."""
    state, word = signed(last - first), signed(0)
    for place in range(first, last):
        word = word << 8 | signed(data[place])
        if (place - first) & 7 == 7:
            state, word = scrambled(state ^ word), signed(0)
    state = scrambled(scrambled(state) ^ word)
    exponent = _LEAST_EXPONENT + (state >> _MANTISSA_BITS & 511)
    return state & ~(2047 << _MANTISSA_BITS) | exponent << _MANTISSA_BITS


@kernel
def hash_text(data: Array, bits: Array) -> None:
    """Leave the hash of some UTF-8 in bits[0]."""
    bits[0] = _hash(data, signed(0), len(data))


@kernel
def hash_texts(offsets: Array, data: Array, bits: Array) -> None:
    """The same for each of many texts."""
    for row in range(len(bits)):
        bits[row] = _hash(data, offsets[row], offsets[row + 1])


@kernel
def identify_plain(offsets: Array, data: Array, identities: Array, bits: Array) -> None:
    """Fill in the identity of each text that has no other spelling, and NaN for the rest.

    `bits` is `identities` as integers. A text with other spellings may be a date, a decimal, true, false or missing.
    """
    for row in range(len(identities)):
        first, last = offsets[row], offsets[row + 1]
        number, digits, letters, dashes, joiners, marks = signed(0), 0, 0, 0, 0, 0
        for place in range(first, last):
            byte = signed(data[place])
            if _ZERO <= byte <= _NINE:
                number, digits = 10 * number + byte - _ZERO, digits + 1
            elif _LOWER_A <= byte | _LOWER_CASE <= _LOWER_Z:
                letters += 1
            else:
                dashes += byte == _DASH
                joiners += byte in (_UNDERSCORE, _AT)
                marks += _DASH <= byte <= _SLASH or byte == _COLON
        identities[row], size = math.nan, last - first
        if not size or digits + letters + joiners + marks < size:
            continue
        initial = signed(data[first]) | _LOWER_CASE
        if digits == size and size <= MOST_DIGITS and (initial != _ZERO or size == 1):
            identities[row] = number
        elif size <= _LONGEST_WORD and not digits and initial in (_LOWER_N, _LOWER_T, _LOWER_F):
            continue
        elif _LOWER_A <= initial <= _LOWER_Z or not marks or joiners or dashes >= _DASHES_IN_A_UUID:
            bits[row] = _hash(data, first, last)
