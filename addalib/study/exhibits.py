"""Captioned pictures, tables and text that show themselves in Jupyter. Text is escaped here."""

import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from addalib.files import as_cell
from addalib.study.statistics import Estimate

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"→": r"$\rightarrow$", "±": r"$\pm$", "<": "$<$", ">": "$>$", "≥": r"$\geq$", "≤": r"$\leq$"}
)
_PROSE = 24  # characters, above which a cell wraps


@dataclass(frozen=True, repr=False)
class Picture:
    name: str  # of its files
    caption: str  # says what to see; its first sentence is the alternative text
    png: bytes
    pdf: Callable[[], bytes]  # drawn only if it is saved

    @classmethod
    def of(cls, figure: Any, name: str, caption: str) -> Picture:
        from addalib.plots import render

        return cls(name, caption, render(figure), partial(render, figure, "pdf"))

    @classmethod
    def load(cls, png: Path) -> Picture:
        def beside(suffix: str) -> bytes:
            return path.read_bytes() if (path := png.with_suffix(suffix)).exists() else b""

        caption = beside(".txt").decode().strip() or png.stem.replace("-", " ")
        return cls(png.stem, caption, png.read_bytes(), partial(beside, ".pdf"))

    def files(self) -> dict[str, bytes]:
        contents = {"png": self.png, "pdf": self.pdf(), "txt": f"{self.caption}\n".encode()}
        return {f"{self.name}.{kind}": content for kind, content in contents.items() if content}

    def _repr_html_(self) -> str:
        alt = ". ".join(self.caption.split(". ")[: 2 if self.caption.startswith("Figure") else 1])
        width = int.from_bytes(self.png[16:20]) * 10 // 13  # from the header; shown at 100 dpi
        image = f'<img src="data:image/png;base64,{b64encode(self.png).decode()}" '
        return _figure(f'{image}alt="{escape(alt)}" width="{width}">', self.caption)


@dataclass(frozen=True, repr=False)
class Text:
    text: str
    tag: str = "p"
    links: dict[str, str] | None = None  # each label's address

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        links = (f' <a href="{escape(to)}">{escape(a)}</a>' for a, to in (self.links or {}).items())
        body = escape(self.text) + ",".join(links) + "." * bool(self.links)
        return f'<{self.tag} class="mathjax_ignore">{body}</{self.tag}>'


@dataclass(frozen=True, repr=False)
class Table:
    """A heading `Group: part` shares its first half with its neighbours."""

    name: str  # of its files
    frame: pd.DataFrame
    caption: str

    def numbers(self) -> pd.DataFrame:
        """An estimate takes three columns: the mean and the ends of its interval."""
        flat = {}
        for heading, cells in self.frame.items():
            key = re.sub(r"\W+", "_", str(heading).lower()).strip("_")
            flat[key] = cells
            if len(cells) and isinstance(cells.iloc[0], Estimate):
                for end, sign in {"": 0, "_low": -1, "_high": 1}.items():
                    flat[key + end] = cells.map(lambda e, s=sign: e.mean + (s and s * e.margin))
        return pd.DataFrame(flat)

    def text(self) -> pd.DataFrame:
        """Leaves out empty columns, and the recipe when there is only one."""
        frame = self.frame.astype(object).map(_text)
        if "Recipe" in frame and frame["Recipe"].nunique() == 1:
            frame = frame.drop(columns="Recipe")
        frame = frame.loc[:, (frame != "").any()]
        parts = [str(heading).partition(": ")[::2] for heading in frame.columns]
        groups = [group for group, _ in parts]
        parts = [(group, part if groups.count(group) > 1 else "") for group, part in parts]
        two_rows = any(part for _, part in parts)
        frame.columns = pd.MultiIndex.from_tuples(parts) if two_rows else pd.Index(groups)
        return frame

    def files(self) -> dict[str, str]:
        return {f"{self.name}.csv": to_csv(self.numbers()), f"{self.name}.tex": self._latex()}

    def _latex(self) -> str:
        text, escaped = self.text(), lambda cell: cell.translate(_LATEX)
        widths = "".join("p{6cm}" if wide else "l" for wide in text.map(len).max() > _PROSE)
        style = text.style.hide().format(escaped).format_index(escaped, axis=1)
        tabular = style.to_latex(hrules=True, multicol_align="c", column_format=widths)
        caption = escaped(re.sub(r"^Table \d\. ", "", self.caption))
        return (
            f"\\begin{{table}}\n\\caption{{{caption}}}\n\\label{{tab:{self.name}}}\n\\centering\n"
            "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
            f"{tabular.rstrip()}}}\n\\end{{table}}\n"
        )

    def __repr__(self) -> str:
        return self.text().to_string(index=False)

    def _repr_html_(self) -> str:
        table = self.text().to_html(index=False, border=0, justify="left", table_id=self.name)
        return _figure(table, self.caption)


def to_csv(frame: pd.DataFrame) -> str:
    safe = frame.map(lambda value: as_cell(value) if isinstance(value, str) else value)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _figure(content: str, caption: str) -> str:
    return (
        f'<figure class="mathjax_ignore"><div class="scroll">{content}</div>'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def _text(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value + 1e-9:.3f}" if isinstance(value, float) else str(value)  # 0.4305 is 0.431
