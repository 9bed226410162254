"""What a saved run has already consumed, so that repeating a command does not learn a row twice."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from dgprune.data.tables import Array, Table, coded
from dgprune.engines.base import Engine, Rounds
from dgprune.errors import DataError, StateError, quoted
from dgprune.files.sources import Source
from dgprune.models.symbols import symbol_text

_FIELDS = {"rows": int, "checksum": int, "outcomes": dict, "groups": list}


def _summed(checksum: int, fingerprints: Array) -> int:
    return zlib.crc32(np.nan_to_num(fingerprints, nan=-1e300).astype("<f8").tobytes(), checksum)


def _labels(table: Table, column: str) -> list[str]:
    codes, values = coded(table.column(column, "text"))
    texts = ["" if value is None or value != value else symbol_text(value) for value in values]
    return [texts[code] for code in codes.tolist()]


def _outcomes(rounds: Rounds) -> list[float | None]:
    outcomes: list[float | None] = np.where(rounds.known(), rounds.outcomes.astype(object), None).tolist()  # type: ignore[call-overload]
    return outcomes


class Consumed:
    """Keeps a predictor's `consumed` record: a checksum of the rows, the groups, and each key's outcome."""

    def __init__(self, record: dict[str, Any], source: Source) -> None:
        for option, column in (("key", source.key), ("group", source.group)):
            if record.setdefault(option, column) != column:
                how = f"--{option} {record[option]}" if record[option] else f"no --{option}"
                raise StateError(f"the state was made with {how}; give the same, or use another state file")
        if not all(isinstance(record.setdefault(name, kind()), kind) for name, kind in _FIELDS.items()):
            raise StateError("the state's record of its input is damaged")
        self._record, self._source = record, source
        self.rows: int = record["rows"]  # before this run
        self.groups = list(map(str, record["groups"]))
        self._checksum_before, self._rows_seen, self._checksum_seen = record["checksum"], 0, 0
        self._keys_seen: set[str] = set()

    def check_start(self, engine: Engine, table: Table, repeats: bool) -> None:
        """Given each block in turn, raise unless the input does, or does not, start with all that was consumed."""
        if (left := self.rows - self._rows_seen) <= 0:
            return
        self._checksum_seen = _summed(self._checksum_seen, engine.fingerprint(engine.read(table))[:left])
        self._rows_seen += table.rows
        if table.rows >= left and (self._checksum_seen == self._checksum_before) != repeats:
            raise StateError(
                "--resume needs data that starts with all the data already consumed, and this does not"
                if repeats
                else f"the data starts with the {self.rows:,} rounds that the state has already learned;"
                " use --key COLUMN from the first run, --resume to skip them, or --append if they are new"
            )

    def refuse_repeat(self, engine: Engine, tables: Iterable[Table]) -> None:
        for table in tables if self.rows else ():
            self.check_start(engine, table, repeats=False)
            if self._rows_seen >= self.rows:
                return

    def unlearned(self, table: Table, rounds: Rounds) -> Array:
        """The rows whose keys are new."""
        learned, new = self._record["outcomes"], []
        for row, (key, outcome) in enumerate(
            zip(_labels(table, self._source.key or ""), _outcomes(rounds), strict=True)
        ):
            if not key or key in self._keys_seen:
                raise DataError(f"{table.locate(row)}: the key {quoted(key)} is {'there twice' if key else 'empty'}")
            self._keys_seen.add(key)
            if key not in learned:
                new.append(row)
            elif outcome is not None and outcome != learned[key]:
                raise DataError(
                    f"{table.locate(row)}: the outcome for {quoted(key)} has changed since it was consumed;"
                    " undo the change, or delete the state file to learn everything again"
                )
        return np.array(new, np.int64)

    def add(self, engine: Engine, table: Table, rounds: Rounds, first: int, last: int) -> None:
        record = self._record
        record["rows"] += last - first
        record["checksum"] = _summed(record["checksum"], engine.fingerprint(rounds)[first:last])
        if self._source.group:
            groups = _labels(table, self._source.group)
            record["groups"] += [groups[row] for row in rounds.starts if first <= row < last]
        if self._source.key:
            keys = _labels(table, self._source.key)
            record["outcomes"].update(zip(keys[first:last], _outcomes(rounds)[first:last], strict=True))
