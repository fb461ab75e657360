"""The stages and the report, on experiments unlike the paper's."""

import numpy as np
import pandas as pd
import yaml
from bs4 import BeautifulSoup
from conftest import ROOT, blobs, run_cells, train_and_record

from addalib import Run, load_results


def test_the_methods_experiment_compares_every_recipe(tmp_path):
    values = yaml.safe_load((ROOT / "params/methods.yaml").read_text())
    for recipe in values["recipes"].values():
        for stage, steps in {"pretrain": 20, "adapt": 3}.items():
            recipe[stage] = recipe.get(stage, {}) | {"steps": steps, "batch_size": 16}
    values |= {"domains": ["printed", "street"], "shifts": [["printed", "street"]], "seeds": [0]}
    values["test_images"] = {"printed": 40, "street": 40}
    (experiment := tmp_path / "methods.yaml").write_text(yaml.safe_dump(values))
    train_and_record(Run.open(experiment, tmp_path))
    run_cells("04_report", experiment=experiment, out=tmp_path)
    table, rows = (pd.read_csv(tmp_path / name) for name in ("tables/recipes.csv", "results.csv"))
    assert set(table.recipe) == {
        *("adda", "dann", "aae", "sfa", "randomized-source", "randomized-target")
    }
    assert table["mean"].tolist() == rows.adapted_target.tolist()
    assert load_results(tmp_path).adapted_target.tolist() == rows.adapted_target.tolist()
    assert rows.query("recipe == 'sfa'").eval("baseline == adapted_target").all()
    assert (tmp_path / "figures/accuracy-against-time.png").exists()
    page = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    assert "With the recipe adda" in page.text
    assert "ADDA" not in page.select_one("#table-2").text
    assert page.text.count("The method “") == 7


def test_many_named_classes_in_colour_reach_every_picture(tmp_path):
    for seed, name in enumerate("ab"):
        images = blobs(180, seed, classes=60, size=20, channels=3).images
        np.savez(tmp_path / name, images=images, labels=[f"kind ${n % 60}_" for n in range(180)])
    (tmp_path / "mine.yaml").write_text(
        "domains: [a.npz, b.npz]\nshifts: [[a, b]]\nimage: {size: 21, colour: true}\n"
        "recipes: {r: {encoder: convnet, pretrain: {steps: 2}, adapt: {method: none}}}"
    )
    place = {"experiment": tmp_path / "mine.yaml", "out": tmp_path / "out"}
    train_and_record(Run.open(**place))
    assert run_cells("03_analysis", **place)["record"].baseline.counts.shape == (60, 60)
    run_cells("04_report", **place)
    assert len(list(tmp_path.glob("out/figures/*-a-b.png"))) == 6
