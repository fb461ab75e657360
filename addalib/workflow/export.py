"""An executed notebook as one HTML file that needs no network."""

import re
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

from addalib import files
from addalib.errors import AddalibError


class _MathML(IPythonRenderer):
    """Browsers draw MathML themselves; MathJax would come from a CDN."""

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def inline_math(self, body: str) -> str:
        return convert(body)


class _Exporter(HTMLExporter):
    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        return MarkdownWithMath(renderer=_MathML(escape=False, exclude_anchor_links=True)).render(
            source
        )


def export(notebook: Path, html: Path) -> None:
    """Code is hidden if the notebook's metadata has `hide_code`."""
    try:
        content = nbformat.read(notebook, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise AddalibError(f"{notebook} is not a notebook: {error}") from error
    exporter = _Exporter(
        template_name="basic",
        exclude_input=content.metadata.get("hide_code", False),
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    body = BeautifulSoup(exporter.from_notebook_node(content)[0], "html.parser")
    for cell in body.select("td"):
        if cell.text in ("holds", "does not hold", "depends on the seed"):
            cell["class"] = f"verdict {cell.text.split()[0]}"
        elif len(cell.text) > 24:
            cell["class"] = "prose"
    contents = body.new_tag("ul")
    for heading in body.select("h2, h3"):
        heading["id"] = re.sub(r"\W+", "-", heading.text.lower()).strip("-")
        item = body.new_tag("li", attrs={"class": heading.name})
        item.append(body.new_tag("a", href=f"#{heading['id']}", string=heading.text))
        contents.append(item)
    page = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
    files.write(
        html,
        page.substitute(
            title=body.new_tag("title", string=body.h1.text if body.h1 else notebook.stem),
            code_style=HtmlFormatter().get_style_defs(".highlight"),
            contents=contents,
            body=body,
        ),
    )
