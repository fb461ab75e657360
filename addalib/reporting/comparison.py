"""Recipes side by side, over the shifts and seeds that all of them have."""

import pandas as pd

from addalib.plots.scores import accuracy_against_time
from addalib.records import Record
from addalib.reporting.exhibits import Picture
from addalib.reporting.statistics import Estimate
from addalib.reporting.table import Table


def recipe_table(records: list[Record]) -> Table:
    rows = [
        {"Recipe": recipe, "Seeds": runs["seed"].nunique()}
        | {shift: float(seeds["accuracy"].mean()) for shift, seeds in runs.groupby("shift")}
        | {"Mean": Estimate.of(runs.groupby("seed")["accuracy"].mean())}
        | {"Minutes a shift": round(runs["minutes"].mean(), 1)}
        for recipe, runs in _common_runs(records).groupby("recipe", sort=False)
    ]
    caption = (
        "Target accuracy of each recipe, as the mean over seeds, with the 95% interval of the mean "
        "over shifts. Minutes are those of one job's pretraining and adaptation."
    )
    return Table("recipes", caption, rows)


def cost_picture(records: list[Record]) -> Picture | None:
    runs = _common_runs(records)
    if runs.empty:
        return None
    caption = (
        "Target accuracy against training time, as means over shifts and seeds. "
        "Higher and further left is better."
    )
    means = runs.groupby("recipe", sort=False)[["minutes", "accuracy"]].mean()
    return Picture.of(accuracy_against_time(means), "accuracy-against-time", caption)


def _common_runs(records: list[Record]) -> pd.DataFrame:
    """Empty with only one recipe."""
    runs = pd.DataFrame(
        {
            "recipe": r.recipe,
            "shift": r.title,
            "seed": r.seed,
            "accuracy": r.adapted_target.accuracy,
            "minutes": (r.pretrain_seconds + r.adapt_seconds) / 60,
        }
        for r in records
    )
    recipes = runs.groupby(["shift", "seed"])["recipe"].transform("size")
    return runs[recipes == max(2, runs["recipe"].nunique())]
