"""How files are written, as far as the user has said."""

from dataclasses import dataclass

from dgprune.errors import DataError, quoted


@dataclass(frozen=True)
class Notation:
    """What the user has said about how the data is written."""

    form: str | None = None  # table, chars, words, lines or bits
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and (not self.separator or self.form in ("table", "chars", "bits")):
            raise DataError("--separator is the text between symbols, and goes with words or lines")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise DataError(f"unknown encoding {quoted(self.encoding)}; try utf-16 or windows-1252") from None
