"""Each kind of advice, from a record through to report.html."""

import json

import numpy as np
import pytest
from bs4 import BeautifulSoup
from conftest import ROOT, run_cells
from made_up import panel, record

from addalib.study.findings import ESTIMATE_ERRORS, moved_classes
from addalib.verdict import Evidence, Verdict

STEADY = (20 * np.eye(10, dtype=int)).tolist()
UNLABELLED = {"baseline": None, "adapted_target": None, "answers": STEADY}
CALM = {"epoch": [0, 1], "spread": [0.9, 0.9], "entropy": [0.3, 0.2], "drift": [0, 0.1]}


def verdict(found):
    signals = {"agreement": 0.7, "temperature": 1}
    evidence = {
        "base": Evidence(support=0.81, estimate=0.66, **signals),
        "adapted": Evidence(support=0.62, estimate=0.55, **signals),
    }
    return Verdict(found=found, evidence=evidence)


def moved():
    answers = np.array(STEADY)
    answers[4, [4, 9]] = 0, 20
    return answers.tolist()


def paragraphs(folder, **changes):
    (folder / "records").mkdir()
    (folder / "records/one.json").write_text(record("U→M", **changes).model_dump_json(), "utf-8")
    run_cells("04_report", records=folder)
    page = BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser")
    return [paragraph.text for paragraph in page.main.select("p")]


def test_the_first_lines_say_what_was_delivered_and_what_moved(tmp_path):
    changes = {"verdict": verdict("harm"), "answers": moved(), "to_label": ["a<b>.png", "c.png"]}
    told = paragraphs(tmp_path, **UNLABELLED | changes, sheet="to-label/x.csv")
    assert told[0].startswith("The base model is delivered, as the evidence without labels is that")
    assert "62% of the adapted model's answers, and 81% of the base" in told[0]
    assert "estimated at 66%" in told[1]
    assert f"off by {100 * ESTIMATE_ERRORS['best']:.0f} points" in told[1]
    assert "95% on 10,000 held-out source images (95% interval: 95% to 96%)" in told[2]
    assert "“4” from 20 to 0, “9” from 20 to 40" in told[3]
    assert "the first rows of to-label/x.csv" in told[4]
    assert any("a<b>.png; c.png" in text for text in told)


@pytest.mark.parametrize("judged", [verdict("no harm"), None])
def test_a_model_that_cannot_learn_its_source_says_that_first(tmp_path, judged):
    told = paragraphs(tmp_path, **UNLABELLED, verdict=judged, in_domain=panel(0.12))
    assert "has not learnt its own source" in told[0]
    assert not [text for text in told if "estimated" in text or "Nothing in the" in text]


def test_labels_replace_the_estimate_and_may_overrule_the_advice(tmp_path):
    told = paragraphs(tmp_path, verdict=verdict("doubt"), answers=STEADY)
    assert told[0].startswith("The base model is delivered, as adapting changed 30% of the answers")
    assert "scores 57% on 10,000 labelled target images (95% interval: 56% to 58%)" in told[1]
    assert told[1].endswith("Your labels favour that one: it is adapted-model.safetensors.")


@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ({}, "Nothing in the label-free signals"),
        ({"spread": [0.9, 0.5]}, "safer choice: adapting has gathered"),
        ({"entropy": [0.3, 0.6]}, "safer choice: adapting has made the answers less certain"),
        ({"spread": [0.4, 0.9]}, "If they are not, the base model is the safer"),
        ({"drift": [0, 0.7]}, "Neither model"),
    ],
)
def test_an_experiment_without_a_verdict_says_when_the_base_is_safer(tmp_path, curves, expected):
    assert expected in paragraphs(tmp_path, **UNLABELLED, adapt_curves=CALM | curves)[0]


def test_a_class_counts_as_moved_from_a_half_or_a_double_on():
    answers = [[5, 5, 0, 0], [0, 6, 0, 0], [0, 0, 0, 0], [0, 0, 0, 3]]
    assert moved_classes(record("U→M", answers=answers)) == [(0, 10, 5)]


def test_the_error_that_is_printed_is_the_one_that_was_measured():
    results = json.loads((ROOT / "benchmarks/results/trials.json").read_bytes())
    for recipe, error in ESTIMATE_ERRORS.items():
        assert results["unseen"][recipe]["estimate_error"] == error


def test_photographs_get_no_estimate_as_its_error_is_too_large(tmp_path):
    settings = {"encoder": "timm:resnet18"}
    told = paragraphs(tmp_path, **UNLABELLED, verdict=verdict("no harm"), settings=settings)
    assert told[0].startswith("The adapted model is delivered")
    assert not [text for text in told if "estimated" in text]
