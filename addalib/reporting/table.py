"""A captioned table, as HTML, CSV, LaTeX or plain text. Cells are escaped for each."""

import re
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from addalib.files import as_cell
from addalib.reporting.statistics import Estimate

_LATEX = {
    "→": r"$\rightarrow$",
    "±": r"$\pm$",
    "<": "$<$",
    ">": "$>$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


@dataclass(frozen=True, repr=False)
class Table:
    """A heading `Group: part` shares its first half with its neighbours."""

    name: str  # of its files
    caption: str
    rows: list[dict[str, Any]]

    def numbers(self) -> pd.DataFrame:
        """An estimate takes three columns: the mean and the ends of its interval."""
        flat = []
        for row in self.rows:
            cells: dict[str, Any] = {}
            for heading, value in row.items():
                key = re.sub(r"\W+", "_", heading.lower()).strip("_")
                if isinstance(value, Estimate):
                    low, high = value.mean - value.margin, value.mean + value.margin
                    cells |= {key: value.mean, f"{key}_low": low, f"{key}_high": high}
                else:
                    cells[key] = value
            flat.append(cells)
        return pd.DataFrame(flat)

    def text(self) -> pd.DataFrame:
        """Leaves out empty columns, and the recipe when there is only one."""
        frame = pd.DataFrame(
            [{key: _text(value) for key, value in row.items()} for row in self.rows]
        )
        if "Recipe" in frame and frame["Recipe"].nunique() == 1:
            frame = frame.drop(columns="Recipe")
        frame = frame.loc[:, (frame != "").any()]
        parts = [heading.partition(": ")[::2] for heading in frame.columns]
        groups = [group for group, _ in parts]
        parts = [(group, part if groups.count(group) > 1 else "") for group, part in parts]
        two_rows = any(part for _, part in parts)
        frame.columns = pd.MultiIndex.from_tuples(parts) if two_rows else pd.Index(groups)
        return frame

    def files(self) -> dict[str, str]:
        latex = self.text().style.hide().format(escape="latex").format_index(axis=1, escape="latex")
        caption = self.caption.replace("%", r"\%").replace("_", r"\_")
        source = latex.to_latex(
            hrules=True, multicol_align="c", caption=re.sub(r"^Table \d\. ", "", caption)
        )
        return {
            f"{self.name}.csv": to_csv(self.numbers()),
            f"{self.name}.tex": source.translate(str.maketrans(_LATEX)),
        }

    def __repr__(self) -> str:
        return self.text().to_string(index=False)

    def _repr_html_(self) -> str:
        table = self.text().to_html(index=False, border=0, justify="left", table_id=self.name)
        return (
            f'<figure class="table">{table}<figcaption>{escape(self.caption)}</figcaption></figure>'
        )


def to_csv(frame: pd.DataFrame) -> str:
    safe = frame.map(lambda value: as_cell(value) if isinstance(value, str) else value)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _text(value: object) -> str:
    if value is None:
        return ""
    return f"{value + 1e-9:.3f}" if isinstance(value, float) else str(value)  # 0.4305 is 0.431
