"""From the blocks of an input to the rounds that a model sees: the columns' names, the order, and the sequences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from dgprune.data.columns import Column
from dgprune.data.needs import Needs
from dgprune.data.order import DayCheck, OrderCheck, sorted_rows
from dgprune.data.tables import Table, joined
from dgprune.data.wide import columns_between, range_ends, unrolled
from dgprune.errors import DataError


@dataclass(frozen=True)
class Roles:
    """The columns that label or order a table's rows."""

    group: str | None = None
    key: str | None = None
    order_by: str | None = None
    keep_order: bool = False
    delay: int | str = 0  # a column, or else a number of rows

    def __post_init__(self) -> None:
        if self.order_by is not None and self.keep_order:
            raise DataError("either sort the rows or keep their order, not both")

    @property
    def labels(self) -> list[str]:
        """The names of those columns, each once."""
        return list(dict.fromkeys(name for name in (self.key, self.group, self.order_by, self.days) if name))

    @property
    def days(self) -> str | None:
        """The column of a delay, if it has one."""
        return self.delay if isinstance(self.delay, str) else None

    def day_check(self, first: str = "") -> DayCheck:
        """A new check that no day of the delay comes back."""
        return DayCheck(None if self.keep_order else self.days, first)

    def groups(self, table: Table) -> Column | None:
        """The table's column of groups, if it has one."""
        return table.column(self.group, "key") if self.group else None


def named_for(table: Table, needs: Needs, labels: Iterable[str] = ()) -> Table:
    """The table with its columns spelled as the model spells them."""
    if not table.names:
        return table
    outcome = [end for name in needs.outcome_columns for end in (name, *range_ends(name))]
    return table.spelled_as(dict.fromkeys([*outcome, *labels, *(needs.columns or ())]))


def arranged(blocks: Iterable[Table], needs: Needs, roles: Roles, live: bool = False) -> Iterator[Table]:
    """The blocks of one input, in time order. Those of a `live` input are passed on as they come."""
    tables = (named_for(table, needs, roles.labels) for table in blocks)
    tables = (replace(table, roles=roles.labels) for table in tables)
    if (first := next(tables, None)) is None:
        return
    outcome = needs.outcome_columns
    for name in filter(None, (roles.group, roles.days)):
        if not first.has(name):
            raise DataError(first.unknown(name))
    in_order: Iterable[Table] = chain([first], tables)
    if roles.order_by is not None:
        whole = joined(list(in_order))
        rows = sorted_rows(whole, roles.order_by)
        in_order = [replace(whole.select(rows), note=f"sorted by {roles.order_by}")]
    elif first.names and not roles.keep_order:
        in_order = _checked(first, tables, OrderCheck(first, (roles.key, roles.days), outcome, roles.group), live)
    in_order = map(roles.day_check().passed, in_order)
    ends = range_ends(outcome[0]) if first.outcomes is None and not first.has(outcome[0]) else []
    if ends and (roles.group or roles.days):
        raise DataError(f"with the outcome {outcome[0]}, each row is a sequence already, so it has no group or day")
    for table in in_order:
        yield unrolled(table, columns_between(table, *ends), outcome[0]) if ends else table


def _checked(table: Table, rest: Iterator[Table], check: OrderCheck, live: bool) -> Iterator[Table]:
    """A file's blocks are held back by one, so that a small file is refused before any of it is answered."""
    while True:
        check.add(table)
        if live:
            check.look()
            yield table
        following = next(rest, None)
        if following is None:
            break
        if not live:
            check.look()
            yield table
        table = following
    note = check.finish()
    if not live:
        yield replace(table, note=note)
