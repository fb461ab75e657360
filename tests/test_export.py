"""Notebooks as pages, and models as programs for other runtimes."""

import re

import nbformat
import numpy as np
import onnxruntime
import pytest
import torch
from bs4 import BeautifulSoup
from conftest import ROOT, blobs

import addalib
from addalib.batch.export import export
from addalib.encoders import ENCODERS
from addalib.models import Model, to_pixels

DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def page_with(tmp_path, text, **options):
    cell = nbformat.v4.new_markdown_cell(text, **options)
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "a.ipynb")
    return BeautifulSoup(export(tmp_path / "a.ipynb"), "html.parser").main


def test_a_pasted_image_is_kept(tmp_path):
    page = page_with(tmp_path, "![a](attachment:a.png)", attachments={"a.png": {"image/png": DOT}})
    assert page.img["src"].endswith(DOT)


@pytest.mark.parametrize("formula", [r"\frac{1}{", r"x_", r"\left( x", r"x^^2", r"\begin{"])
def test_malformed_maths_spoils_nothing_else(tmp_path, formula):
    page = page_with(tmp_path, f"Before ${formula}$ after, $x_t$.")
    assert "Before" in page.text and "after" in page.text
    assert page.select("img.math")[-1]["alt"] == "x_t"


@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_built_in_model_goes_through_torch_export(encoder):
    model = Model(encoder, addalib.ImageFormat(), "abc").eval()
    pixels = to_pixels(torch.tensor(blobs(5, seed=0).images))
    torch.testing.assert_close(
        torch.export.export(model, (pixels,)).module()(pixels), model(pixels)
    )


def test_the_onnx_example_in_the_docs_gives_the_models_answers(bases, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text("utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    addalib.save_model(bases["lenet"], "result/model.safetensors")
    exec(next(block for block in blocks if "onnx" in block), {})
    split = blobs(7, seed=3)
    pixels = split.images.transpose(0, 3, 1, 2) / np.float32(255)
    (logits,) = onnxruntime.InferenceSession("model.onnx").run(None, {"pixels": pixels})
    expected = addalib.evaluate(bases["lenet"], split).probabilities
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), expected, atol=1e-4)
