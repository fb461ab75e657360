"""Images as plain HTML, which draws many times faster than a figure. Text is escaped here."""

from base64 import b64encode
from html import escape
from io import BytesIO

import numpy as np
from PIL import Image


def image_tag(pixels: np.ndarray, side: int = 56) -> str:
    png = BytesIO()
    Image.fromarray(pixels.squeeze()).save(png, "PNG", compress_level=1)
    return (
        f'<img src="data:image/png;base64,{b64encode(png.getvalue()).decode()}" alt="" '
        f'style="width:{side}px;max-width:none;image-rendering:pixelated">'
    )


def strips(rows: dict[str, np.ndarray]) -> str:
    cells = (
        f'<tr><td style="padding-right:8px">{escape(title)}</td>'
        f"<td>{' '.join(map(image_tag, images))}</td></tr>"
        for title, images in rows.items()
    )
    return f'<table style="line-height:1">{"".join(cells)}</table>'


def paragraph(text: str, style: str = "") -> str:
    style = f"line-height:1.5;overflow-wrap:anywhere;{style}"
    return f'<p class="mathjax_ignore tex2jax_ignore" style="{style}">{escape(text)}</p>'
