"""Captioned pictures and notes that show themselves in Jupyter. Their text is escaped here."""

from base64 import b64encode
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from addalib import files
from addalib.plots.style import Figure


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    caption: str  # says what to see; its first sentence is the alternative text
    png: bytes = field(repr=False)
    pdf: bytes = field(default=b"", repr=False)

    @classmethod
    def of(cls, figure: Figure, name: str, caption: str, with_pdf: bool = True) -> "Picture":
        return cls(name, caption, figure.png(), figure.pdf() if with_pdf else b"")

    @classmethod
    def load(cls, folder: Path, name: str) -> "Picture":
        caption, png, pdf = (
            (folder / f"{name}.{kind}").read_bytes() for kind in ("txt", "png", "pdf")
        )
        return cls(name, caption.decode().strip(), png, pdf)

    def files(self) -> dict[str, bytes]:
        contents = {"png": self.png, "pdf": self.pdf, "txt": f"{self.caption}\n".encode()}
        return {f"{self.name}.{kind}": content for kind, content in contents.items()}

    def save(self, folder: Path) -> "Picture":
        for name, content in self.files().items():
            files.write(folder / name, content)
        return self

    def _repr_html_(self) -> str:
        sentences = self.caption.split(". ")
        alt = ". ".join(sentences[: 2 if self.caption.startswith("Figure") else 1])
        width = int.from_bytes(self.png[16:20]) * 10 // 13  # from the header; shown at 100 dpi
        return (
            f'<figure><img src="data:image/png;base64,{b64encode(self.png).decode()}" '
            f'alt="{escape(alt)}" width="{width}">'
            f"<figcaption>{escape(self.caption)}</figcaption></figure>"
        )


@dataclass(frozen=True, repr=False)
class Text:
    text: str
    tag: str = "p"

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<{self.tag}>{escape(self.text)}</{self.tag}>"


def show(*exhibits: object) -> None:
    from IPython.display import display

    display(*(exhibit for exhibit in exhibits if exhibit is not None))
