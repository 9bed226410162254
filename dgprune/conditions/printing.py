"""From a test to .dg text that parses back to it."""

from dgprune.conditions.spelling import value_text
from dgprune.conditions.tests import Comparison, Condition, Junction, Membership, Missing, Not, Relation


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
    if isinstance(condition, Relation):
        return f"{operand} {condition.comparator} {condition.other}"
    if isinstance(condition, Membership):
        word = "not in" if condition.inverted else "in"
        return f"{operand} {word} {{{', '.join(map(value_text, condition.values))}}}"
    return f"missing({operand})" if isinstance(condition, Missing) else operand


def case_text(case: Comparison) -> str:
    """One case of a match, without its target: a value, or a range such as < 5."""
    return value_text(case.value) if case.comparator == "==" else f"{case.comparator} {value_text(case.value)}"
