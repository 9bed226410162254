"""A CSV or TSV file as tables."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count, islice

from dgprune.data.tables import Form, Table, respelled_names
from dgprune.errors import DataError
from dgprune.files.cells import Block, Dialect
from dgprune.files.delimited import Records, split_header, whole_records
from dgprune.files.threads import ahead

_MOST_JOINED = 32


def csv_tables(
    chunks: Iterator[bytes],
    file: str,
    needed: Collection[str],
    wanted: Mapping[str, Form],
    *,
    every_column: bool,
    decimal: str | None,
    live: bool,
) -> Iterator[Table]:
    """The header must name the `needed` columns. Those in `wanted` are parsed at once, in the form given."""
    header, records = split_header(chunks, needed)
    spelled = respelled_names(header.names, wanted)
    by_name = {spelled.get(name, name): form for name, form in wanted.items()}
    forms: dict[int, Form] = {
        number: by_name.get(name, "number")
        for number, name in enumerate(header.names)
        if name and (every_column or name in by_name)
    }
    dialect = Dialect(header, file, forms or {0: "key"}, decimal)
    # Wide rows come in larger blocks, so that a block holds about as many rows either way.
    joined = 1 if live else min(2 * len(header.names) - 1, _MOST_JOINED)
    blocks = whole_records(records, iter(lambda: b"".join(islice(chunks, joined)), b""), header.delimiter, live)

    def parsed(block: tuple[Records, bool]) -> Table:
        return Block(dialect, *block).table()

    judged = ((block, dialect.doubts_points(block.data)) for block in blocks)
    return _up_to_a_bad_line(parsed, judged) if live else ahead(parsed, judged)


def _up_to_a_bad_line(
    parsed: Callable[[tuple[Records, bool]], Table], blocks: Iterable[tuple[Records, bool]]
) -> Iterator[Table]:
    """What a pipe's good lines give must not depend on whether a bad one arrived with them."""
    for block, doubt in blocks:
        try:
            yield parsed((block, doubt))
        except DataError:
            for line in map(Records, block.data.splitlines(keepends=True), count(block.line)):
                yield parsed((line, doubt))
            raise
