import re

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import blobs, run_cells
from made_up import panel, record
from matplotlib.markers import MarkerStyle

import addalib
from addalib import AddalibError, load_results, plots
from addalib.signals import label_free_signals
from addalib.study import (
    Panel,
    Table,
    features,
    mcnemar,
    mean_and_interval,
    outcome,
    prediction_interval,
    reading,
)
from addalib.study.gradcam import grad_cam, side_share
from addalib.study.statistics import paired_interval, share_interval


def save(folder, *records):
    (folder / "records").mkdir()
    for number, made in enumerate(records):
        (folder / f"records/{number}.json").write_text(made.model_dump_json())


def test_intervals_and_mcnemar_against_textbook_values():
    estimate = mean_and_interval([0.1, 0.2, 0.3])  # t = 4.3027 at two degrees of freedom
    assert (estimate.mean, estimate.margin) == pytest.approx((0.2, 4.3027 * 0.1 / 3**0.5), abs=1e-4)
    assert (str(estimate), str(mean_and_interval([0.5])), str(mean_and_interval([None]))) == (
        "0.200 ± 0.248",
        "0.500",
        "",
    )
    assert mcnemar(5, 0) == pytest.approx(2 / 32)
    assert share_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe 1998
    assert paired_interval(150, 86, 1600) == pytest.approx((0.04, 0.0187), abs=1e-4)


def test_scores_from_a_confusion_matrix():
    swapped = Panel(confusion=[[1, 7, 0], [2, 0, 0], [0, 0, 0]], purity=[], centroid_distances=[])
    assert (swapped.accuracy, swapped.relabelled_accuracy, swapped.floor) == (0.1, 0.9, 0.8)
    assert swapped.balanced_accuracy == 1 / 16


def test_purity_and_domain_distance_tell_mixed_from_apart():
    random = np.random.default_rng(0)
    noise, labels = random.normal(size=(400, 8)), np.arange(400) % 2
    assert features.purity(noise + 50 * labels[:, None], labels, 2).tolist() == [1, 1]
    assert features.purity(noise, labels, 2) == pytest.approx([0.5, 0.5], abs=0.06)
    assert features.domain_distance(noise[:200], noise[200:]) < 0.01
    apart = features.domain_distance(noise[:200], noise[200:] + 10)
    assert apart > 0.8
    assert features.domain_distance(7 * noise[:200], 7 * (noise[200:] + 10)) == pytest.approx(apart)


def test_a_dead_encoder_can_still_be_measured():
    dead = np.ones((30, 5), np.float32)
    assert features.domain_distance(dead, dead) == 0


def test_label_free_signals_at_their_extremes():
    before = np.arange(4)
    assert label_free_signals(np.eye(4), before) == pytest.approx(
        {"entropy": 0, "spread": 1, "drift": 0}
    )
    unsure = label_free_signals(np.full((4, 4), 0.25), before)
    assert unsure == pytest.approx({"entropy": 1, "spread": 0, "drift": 0.75})


@pytest.mark.parametrize(
    ("accuracy", "spread"), [(0.97, 0.3), (0.97, 0.95), (0.52, 0.3), (0.52, 0.95)]
)
def test_readings_name_collapse_and_a_winning_discriminator(accuracy, spread):
    text = reading(
        {"discriminator_accuracy": [None, accuracy], "spread": [1, spread], "drift": [0, 0.1]}
    )
    assert ("discriminator wins" in text, "gathered" in text) == (accuracy > 0.9, spread < 0.5)


def test_a_spread_that_rose_is_not_called_a_collapse():
    text = reading({"spread": [0.01, 0.54], "drift": [0, 0.6]})
    assert "cover more classes than the base model's" in text
    assert "gathered" not in text and "discriminator" not in text


@pytest.mark.parametrize(
    ("after", "fixed", "words"),
    [
        ([[95, 5], [5, 95]], 50, "Adapting helps"),
        ([[71, 29], [29, 71]], 9, "Adapting has no clear effect"),
        ([[99, 1], [92, 8]], 29, "harms: .* 92 of the 100 images of “7” are read as “2”"),
    ],
)
def test_the_outcome_comes_from_the_counts(after, fixed, words):
    assert re.search(words, outcome(np.array([[70, 30], [30, 70]]), np.array(after), fixed, "27"))


def test_the_outcome_rounds_a_tie_as_the_figures_do():
    counts = np.array([[1065, 8935], [0, 0]])
    assert f"{0.1065:.3f}" == "0.106"
    assert "from 10.6% to 10.6%" in outcome(counts, counts, 0, "27")


@pytest.mark.filterwarnings("error")  # matplotlib warns of each character that it draws as a box
def test_class_names_stay_apart_in_any_script():
    names = ["sign_left_arrow", "sign_up_arrow", "猫", "犬", "क", "ख", "x" * 40 + "1", "x" * 41]
    assert len(set(plots.labels(names))) == len(names)
    assert plots.labels(names)[:2] == names[:2]
    assert plots.render(plots.confusion_matrices({"": np.eye(8)}, names)).startswith(b"\x89PNG")


def test_grad_cam_points_at_the_evidence():
    model = addalib.pretrain(blobs(10, 0), addalib.Pretrain(steps=1))
    with torch.no_grad():  # brightness anywhere is evidence for every class
        for name, parameter in model.named_parameters():
            parameter.fill_(0.01 if "weight" in name else 0)
    images = np.zeros((2, 28, 28, 1), np.uint8)
    images[0, :, :4], images[1, :, 12:16] = 255, 255
    edge, centre = grad_cam(model, images, np.array([3, 3]))
    assert side_share(edge[None]) == pytest.approx(1)
    assert side_share(centre[None]) < 0.4
    assert side_share(np.zeros((1, 8, 8))) is None


def test_grad_cam_of_the_convnet_is_seldom_empty():
    digits = addalib.load_domain("printed")
    settings = addalib.Pretrain(steps=100, batch_size=32, learning_rate=4e-3, one_cycle=True)
    model, sample = addalib.pretrain(digits.train, settings, encoder="convnet"), digits.test[:100]
    maps = grad_cam(model, sample.images, addalib.evaluate(model, sample).predictions)
    assert maps.any((1, 2)).mean() > 0.95


def test_text_stays_text_in_every_form_of_a_table():
    table = Table("t", pd.DataFrame([{"Name": "=1+<b>x_y</b>", "Gain": -0.5}]), "<i>50%</i>")
    assert "<b>" not in table._repr_html_() and "<i>" not in table._repr_html_()
    assert table.files()["t.csv"] == "name,gain\n'=1+<b>x_y</b>,-0.5\n"
    assert r"$<$b$>$x\_y" in table.files()["t.tex"]


def test_tables_give_the_mean_the_interval_and_the_published_values(tmp_path):
    seeds = [record("U→M", seed, adapted_target=panel(a)) for seed, a in enumerate((0.7, 0.8, 0.9))]
    save(tmp_path, record("M→U"), *seeds)
    run_cells("04_report", records=tmp_path)
    row = pd.read_csv(tmp_path / "tables/table-2.csv").iloc[1]
    assert (row.seeds, row.adda_target_paper, row.adda_target_tzeng) == (3, 0.7658, 0.901)
    assert (row.adda_target_ours, row.adda_target_ours_high) == pytest.approx(
        (0.8, 1.0484), abs=1e-4
    )
    assert pd.read_csv(tmp_path / "tables/bounds.csv").ceiling.tolist() == [0.9517, 0.9879]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 0}, "two records"),
        ({"seed": 1, "revisions": {"pretrain": 1, "adapt": 2}}, "revision of adda"),
        ({"seed": 1, "settings": {"adapt": {"epochs": 1}}}, "settings of adda"),
        (
            {"seed": 1, "baseline": Panel(confusion=[[5]], purity=[], centroid_distances=[])},
            "mnist data",
        ),
    ],
)
def test_records_that_must_not_be_averaged_are_refused(tmp_path, changes, message):
    save(tmp_path, record("U→M"), record("U→M", **changes))
    with pytest.raises(AddalibError, match=message):
        load_results(tmp_path)


def test_a_perfect_replication_falls_within_all_prediction_intervals_95_times_in_100():
    shares = 1 / (1 + np.exp(-np.random.default_rng(0).normal(2, 0.7, (600, 18, 6))))
    ends = np.array([[prediction_interval(cell[1:], 18) for cell in table] for table in shares])
    inside = (ends[..., 0] <= shares[..., 0]) & (shares[..., 0] <= ends[..., 1])
    assert 0.92 < inside.all(1).mean() < 0.98
    assert 0 <= ends.min() < ends.max() <= 1


def test_a_digit_is_drawn_as_itself_and_not_as_its_formula():
    _, (ax,) = plots.panels(1, 1, (3, 3))
    plots.embedding(ax, np.eye(3, 2), np.arange(3), ("0", "1", "8"))
    boxes = [MarkerStyle(line.get_marker()).get_path().get_extents() for line in ax.lines]
    assert all(0.4 < box.width / box.height < 1 for box in boxes)
