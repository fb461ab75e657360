"""What `addalib adapt` delivers on each pair of `pairs.py`, set against the target's labels.

    python -m benchmarks.trials development    train what is missing in runs/trials, and score it
    python -m benchmarks.trials unseen
    python -m benchmarks.trials fit            the estimate's weights, from the development set

Several of these can run side by side. ADDALIB_DATA must hold Chars74K and PACS too.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

import addalib
from addalib import files
from addalib.batch.choosing import Choice
from addalib.provenance import environment
from addalib.verdict import ESTIMATE
from benchmarks.pairs import SETS, TWINS, Pair, draw

MODELS = Path("runs/trials")
RESULTS = Path(__file__).parent / "results" / "trials.json"


def place(pair: Pair, what: str) -> Path:
    """Pairs that have the same source share its choice and its base model."""
    kind = pair.kind * (pair.kind in (*TWINS, "no shift"))
    return MODELS / f"{files.digest(pair if what == 'adapted' else (kind, pair.source))}.{what}"


def train(pair: Pair) -> None:
    """As in docs/own-data.md. The target's labels are not even unpacked."""
    source, (target, _) = draw(pair)
    with FileLock(place(pair, "lock")):
        if not place(pair, "choice").exists():
            choice = addalib.choose(addalib.as_domain(*source))
            files.write(place(pair, "choice"), choice.model_dump_json())
        choice = Choice.model_validate_json(place(pair, "choice").read_bytes())
        split = addalib.as_domain(*source, choice.image()).train
        recipe = choice.recipe(len(split), len(target))
        if not place(pair, "base").exists():
            base = addalib.pretrain(split, recipe.pretrain, encoder=recipe.encoder)
            addalib.save_model(base, place(pair, "base"))
    adapted = addalib.adapt(addalib.load_model(place(pair, "base")), split, target, recipe.adapt)
    addalib.save_model(adapted, place(pair, "adapted"))


def score(pair: Pair) -> dict[str, object]:
    target, truth = draw(pair)[1]
    models = [addalib.load_model(place(pair, name)) for name in ("base", "adapted")]
    verdict, calibrated = addalib.judge(*models, target)
    answers = {name: addalib.predict(model, target) for name, model in calibrated.items()}
    right = {name: rows["label"] == truth for name, rows in answers.items()}
    confidence = answers[verdict.delivered]["confidence"]
    bins = (right[verdict.delivered] - confidence).groupby((10 * confidence).astype(int).clip(0, 9))
    choice = json.loads(place(pair, "choice").read_bytes())
    return {
        "pair": f"{pair}",
        "recipe": choice["name"],
        "left_out": choice["left_out"] + ["grey"] * choice["colour"],
        "evenness": round(models[1].history.rows[-1]["evenness"], 2),
        **{name: round(correct.mean(), 4) for name, correct in right.items()},
        "delivered": verdict.delivered,
        "calibration_error": round(bins.sum().abs().sum() / len(truth), 4),
        **{
            f"{name}_{key}": round(value, 4)
            for name, evidence in verdict.evidence.items()
            for key, value in evidence
        },
        "trained_with": {key: models[1].history.origin[key] for key in ("commit", "hardware")},
    }


def summary(rows: pd.DataFrame) -> dict[str, float]:
    is_base = rows["delivered"] == "base"
    delivered = rows["base"].where(is_base, rows["adapted"])
    errors = (rows["base_estimate"].where(is_base, rows["adapted_estimate"]) - delivered).abs()
    gains = delivered - rows["base"]
    values = {
        "pairs": len(rows),
        "base_delivered": is_base.sum(),
        "pairs_under_90": (rows["base"] < 0.9).sum(),
        "mean_gain_under_90": gains[rows["base"] < 0.9].mean(),
        "worst_gain": gains.min(),
        "worst_gain_of_adapted": (rows["adapted"] - rows["base"]).min(),
        "estimate_error": errors.mean(),
        "worst_estimate_error": errors.max(),
        "calibration_error": rows["calibration_error"].mean(),
    }
    return {name: round(float(value), 4) for name, value in values.items()}


def fitted(rows: pd.DataFrame) -> Iterator[str]:
    for name, weights in ESTIMATE.items():
        signals = rows.assign(**{f"{name}_constant": 1})[[f"{name}_{key}" for key in weights]]
        found = np.linalg.lstsq(signals, rows[name], rcond=None)[0].round(2).tolist()
        yield f"{name}: {dict(zip(weights, found, strict=True))}"


def main(name: str) -> None:
    if name == "fit":
        rows = json.loads(RESULTS.read_bytes())["development"]["pairs"]
        print(*fitted(pd.DataFrame(rows)), sep="\n")
        return
    MODELS.mkdir(parents=True, exist_ok=True)
    for wait in (0, -1):  # first what no other process has taken
        for pair in SETS[name]:
            with suppress(Timeout), FileLock(f"{place(pair, 'adapted')}.lock", timeout=wait):
                if not place(pair, "adapted").exists():
                    train(pair)
    rows = [score(pair) for pair in SETS[name]]
    results = json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}
    table = pd.DataFrame(rows)
    recipes = {recipe: summary(group) for recipe, group in table.groupby("recipe")}
    results[name] = {"scored_with": environment(), "all": summary(table), **recipes, "pairs": rows}
    files.write(RESULTS, json.dumps(results, indent=1) + "\n")
    print(table.iloc[:, :8].to_string(), results[name]["all"], sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
