"""The explorers on a finished run. test_tour.py drives them in a browser."""

import re
import shutil
from html import unescape

import ipywidgets as widgets
import pytest

import addalib
from addalib.batch.loading import load_experiment


def parts(widget, kind):
    inner = [part for child in getattr(widget, "children", ()) for part in parts(child, kind)]
    return [widget, *inner] if isinstance(widget, kind) else inner


def tab(explorer, index):
    """The view, and all of its text."""
    explorer.tabs.selected_index = index
    view = explorer.tabs.children[index]
    return view, unescape(" ".join(part.value for part in parts(view, widgets.HTML)))


@pytest.fixture
def explorer(finished_project):
    return addalib.explore(finished_project / "runs/tiny")


def test_the_matrix_has_titles_a_mark_and_pages_of_images(explorer):
    assert [control.value for control in explorer.lists] == ["adda", "printed → street", "0"]
    view, text = tab(explorer, 0)
    assert all(words in text for words in ("true class", "model's answer", "Grad-CAM after"))
    buttons, (page,) = parts(view, widgets.Button), parts(view, widgets.IntSlider)
    fullest = max(buttons, key=lambda button: int(button.description or 0))
    fullest.click()
    assert [button for button in buttons if button.layout.border] == [fullest]
    shown = set()
    for number in range(page.max):
        page.value = number + 1
        shown |= {*re.findall('src="(.*?)"', tab(explorer, 0)[1].partition("Grad-CAM")[0])}
    assert len(shown) == int(fullest.description) > 10


def test_the_features_have_a_legend_and_the_epochs_a_slider(explorer):
    text = tab(explorer, 1)[1]
    assert text.count("<img") == text.count("true class") == 600
    assert "■</b> source" in text
    assert parts(tab(explorer, 2)[0], widgets.SelectionSlider)[0].options == (0, 1)


def test_the_randomization_line_goes_into_an_experiment_file(explorer, tmp_path):
    sliders = {s.description: s for s in parts(tab(explorer, 3)[0], widgets.FloatSlider)}
    sliders["warp"].value = sliders["fade"].value = 1
    line = re.search("experiment file: (.*?)</p>", tab(explorer, 3)[1])[1]
    (tmp_path / "a.yaml").write_text(f"domains: [usps, mnist]\nrecipes:\n  mine:\n    {line}")
    assert load_experiment(tmp_path / "a.yaml").recipes["mine"].pretrain.randomization.warp == 1
    assert "serifs" in sliders


def test_no_slider_is_offered_that_does_nothing(bases):
    street = addalib.load_domain("street")
    explorer = addalib.explore(addalib.Study(bases["lenet"], bases["lenet"], street, street))
    names = {slider.description for slider in parts(tab(explorer, 3)[0], widgets.FloatSlider)}
    assert "warp" in names and not names & {"serifs", "thicken", "neighbours"}


def test_a_failed_load_leaves_nothing_of_the_last_run(project):
    broken = shutil.copytree(project / "runs/tiny", project / "elsewhere")
    next(broken.glob("adapt/*/model.safetensors")).write_bytes(b"cut")
    explorer = addalib.explore(project / "runs/tiny", broken)
    explorer.run.index = 1
    assert "is damaged" in explorer.note.value
    assert not any(view.children for view in explorer.tabs.children)
