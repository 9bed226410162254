"""From a test to .dg text that parses back to it."""

from dgprune.conditions.spelling import value_text
from dgprune.conditions.tests import Comparison, Condition, Junction, Membership, Missing, Not


def condition_text(condition: Condition, within: str = "or") -> str:
    """`within` is the word that the condition stands under, which decides whether it needs brackets."""
    if isinstance(condition, Junction):
        text = f" {condition.word} ".join(condition_text(part, condition.word) for part in condition.parts)
        return text if within in ("or", condition.word) else f"({text})"
    if isinstance(condition, Not):
        return f"not {condition_text(condition.part, 'not')}"
    operand = str(condition.operand)
    if isinstance(condition, Comparison):
        return f"{operand} {condition.comparator} {value_text(condition.value)}"
    if isinstance(condition, Membership):
        return f"{operand} in {{{', '.join(map(value_text, condition.values))}}}"
    return f"missing({operand})" if isinstance(condition, Missing) else operand
