"""A notebook or a report as one HTML file that needs no network."""

import re
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from io import BytesIO
from pathlib import Path
from string import Template
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from jinja2 import pass_context
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

from addalib.errors import AddalibError

_ROW_NAMES = ("Recipe", "Shift", "Domain", "Claim")


class _Renderer(IPythonRenderer):
    def block_math(self, body: str) -> str:
        return f'<div class="scroll formula">{_formula(body)}</div>'

    def inline_math(self, body: str) -> str:
        return _formula(body)

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(f"\\begin{{{name}}}{body}\\end{{{name}}}")


def _formula(tex: str) -> str:
    """As outlines: MathJax would come from a CDN, and MathML needs a font that few systems have."""
    from matplotlib import mathtext, rc_context
    from matplotlib.font_manager import FontProperties

    with suppress(ValueError), rc_context({"text.parse_math": True, "savefig.transparent": True}):
        svg, font = BytesIO(), FontProperties(size=13, math_fontfamily="cm")
        with rc_context({"svg.hashsalt": "0", "svg.fonttype": "path"}):
            depth = mathtext.math_to_image(f"${' '.join(tex.split())}$", svg, font, format="svg")
        image = b64encode(re.sub(rb"<metadata>.*</metadata>", b"", svg.getvalue(), flags=re.S))
        return (
            f'<img class="math" src="data:image/svg+xml;base64,{image.decode()}" '
            f'alt="{escape(tex)}" style="vertical-align:{-depth:.1f}pt">'
        )
    try:
        return convert(tex)  # matplotlib knows no matrices or aligned lines
    except Exception:  # a malformed formula, for which each fault has a class of its own
        return f"<code>{escape(tex)}</code>"


def _markdown(source: str, attachments: Any = None) -> str:
    renderer = _Renderer(escape=False, exclude_anchor_links=True, attachments=attachments)
    return MarkdownWithMath(renderer=renderer).render(source)


class _Exporter(HTMLExporter):
    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        return _markdown(source, context.get("cell", {}).get("attachments"))


def export(notebook: Path) -> str:
    """Leaves out cells tagged `notebook-only`, and all code if the metadata has `hide_code`."""
    try:
        content = nbformat.read(notebook, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise AddalibError(f"{notebook} is not a notebook: {error}") from error
    content.cells = [c for c in content.cells if "notebook-only" not in c.metadata.get("tags", ())]
    exporter = _Exporter(
        template_name="basic",
        exclude_input=content.metadata.get("hide_code", False),
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    given = content.metadata.get("papermill", {}).get("parameters", {})
    job = [f"{key} {given[key]}" for key in ("source", "target", "recipe", "seed") if key in given]
    return _page(exporter.from_notebook_node(content)[0], notebook.stem, ", ".join(job))


def page_of(exhibits: Iterable[Any]) -> str:
    """Of things that Jupyter shows as HTML or Markdown."""
    parts = (e._repr_html_() if hasattr(e, "_repr_html_") else _markdown(e.data) for e in exhibits)
    return _page("\n".join(parts), "Report")


def _page(html: str, name: str, job: str = "") -> str:
    body = BeautifulSoup(html, "html.parser")
    for cell in body.select("td"):
        if cell.text in ("holds", "does not hold", "depends on the seed"):
            cell["class"] = f"verdict {cell.text.split()[0]}"
        elif len(cell.text) > 24:
            cell["class"] = "prose"
    for table in body.select("table:has(thead)"):  # a row's names share one cell that stays in view
        if [cell.text in _ROW_NAMES for cell in table.select("thead th")[:2]] == [True, True]:
            for row in table.select("tr"):
                first, second = row.select("th, td")[:2]
                first.string = ", ".join(filter(None, (first.text, second.extract().text)))
    contents = body.new_tag("ul")
    for heading in body.select("h2, h3"):
        heading["id"] = "on-" + re.sub(r"\W+", "-", heading.text.lower()).strip("-")
        item = body.new_tag("li", attrs={"class": heading.name})
        item.append(body.new_tag("a", href=f"#{heading['id']}", string=heading.text))
        contents.append(item)
    title = (body.h1.text if body.h1 else name) + f": {job}" * bool(job)
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        title=escape(title),
        code_style=HtmlFormatter().get_style_defs(".highlight"),
        contents=contents,
        body=body,
    )
