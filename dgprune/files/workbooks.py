"""A spreadsheet's sheet as the CSV that it would be saved as, so that titles and totals are treated alike."""

import csv
import io
from collections.abc import Collection

from python_calamine import CalamineError, CalamineWorkbook

from dgprune.data.symbols import symbol_text
from dgprune.errors import DataError, listed, quoted, suggestion
from dgprune.files.delimited import MOST_TITLE_LINES


def sheet_as_csv(path: str, sheet: str | None, needed: Collection[str]) -> bytes:
    """The named sheet, or else the only one that has the `needed` columns."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            name = _chosen(workbook, sheet, needed)
            rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise DataError(f"cannot read it as a workbook: {error}") from None
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(symbol_text, row) for row in rows)
    return text.getvalue().encode()


def _chosen(workbook: CalamineWorkbook, sheet: str | None, needed: Collection[str]) -> str:
    names = workbook.sheet_names
    if sheet is not None and sheet not in names:
        raise DataError(f"it has no sheet {quoted(sheet)}; {suggestion(sheet, names)}")
    if sheet is not None or len(names) == 1:
        return sheet or names[0]
    wanted = {name.casefold() for name in needed}
    fitting = [
        name
        for name in names
        for rows in [workbook.get_sheet_by_name(name).to_python(nrows=MOST_TITLE_LINES)]
        if any(wanted <= {" ".join(symbol_text(cell).split()).casefold() for cell in row} for row in rows)
    ]
    if len(fitting) > 1:
        raise DataError(f"the sheets {listed(fitting)} could each be the data; choose one with --sheet")
    return (fitting or names)[0]
