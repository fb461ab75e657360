"""A domain as a CSV file that lists images, with their labels where there are any."""

import csv
import unicodedata
from io import StringIO
from pathlib import Path

from charset_normalizer import from_bytes

from addalib.data.folders import Listing, Part, plain_name
from addalib.errors import AddalibError

SUFFIXES = (".csv", ".tsv")


def list_sheet(path: Path) -> Listing:
    """The table starts at the first row that has the headings `file` and `label`."""
    text = _text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [_cell(cell) for cell in row]) for row in reader]
        except csv.Error as error:
            raise AddalibError(f"{path}, line {reader.line_num}: {error}.") from None
        for start, (_, row) in enumerate(rows):
            headings = [cell.lower() for cell in row]
            if headings.count("file") == headings.count("label") == 1:
                return Listing([_part(path, headings, rows[start + 1 :])], 0)
    raise AddalibError(f"{path} needs a row of headings with one `file` and one `label`.")


def has_labels(path: Path) -> bool:
    """Whether anything has been written after the files' names, which need not be there now."""
    rows = csv.reader(_text(path).splitlines()[1:])
    return any(len(row) != 2 or row[1] for row in rows)


def _text(path: Path) -> str:
    """Spreadsheets save UTF-8, UTF-16 or Windows' Western encoding."""
    found = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    if not (best := found.best()):
        raise AddalibError(f"{path} is not text. Save it as CSV UTF-8.")
    return str(best)


def _cell(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the text."""
    text = text.strip()
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def _part(path: Path, headings: list[str], rows: list[tuple[int, list[str]]]) -> Part:
    labels: dict[Path, str] = {}
    for line, row in rows:
        if not any(row) or [cell.lower() for cell in row] == headings:
            continue
        if any(row[len(headings) :]):
            raise AddalibError(f"{path}, line {line} has more cells than there are headings.")
        cells = dict(zip(headings, row, strict=False))
        name, label = cells.get("file", ""), plain_name(cells.get("label", ""))
        if any(unicodedata.category(sign) == "Cc" for sign in label):
            raise AddalibError(f"{path}, line {line}: the label {label!r} has a control character.")
        spellings = name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))  # of é
        places = (path.parent / Path(each.replace("\\", "/")).expanduser() for each in spellings)
        if not (file := next(filter(Path.is_file, places), None)):
            raise AddalibError(f"{path}, line {line}: there is no file {name!r} in {path.parent}.")
        if label and labels.get(file) not in (None, "", label):
            raise AddalibError(f"{path}, line {line}: {name} already has the label {labels[file]}.")
        labels[file] = label or labels.get(file, "")
    if not labels:
        raise AddalibError(f"{path} lists no images.")
    ordered = sorted(labels)  # so that sorting the sheet changes nothing
    return Part(ordered, [labels[file] or None for file in ordered])
