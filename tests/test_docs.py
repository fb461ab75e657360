"""Every measured number in the README and docs/ follows from a committed result.

A literal here is a threshold, a setting or someone else's published figure.
"""

import re
from math import ceil, floor

import numpy as np
import pandas as pd
import pytest
from committed import SHIFTS, SOURCE, TARGET, M, S, U, benchmark, interval, percent, results, runs
from conftest import ROOT
from pages import Page

from addalib.data.catalogue import shift_title
from addalib.study import paper
from addalib.study.results import read_folder

BEST = ("best-revision-1", "best")  # one folder cannot hold two revisions


def best_runs():
    return pd.concat(map(runs, BEST), ignore_index=True)


def verdicts():
    """A claim that needs a run of its own is judged in that run's folder."""
    folders = ("paper", "variants", "methods")
    claims = pd.concat(pd.read_csv(ROOT / f"figures/{name}/claims.csv") for name in folders)
    return claims[claims.verdict != "not run"].drop_duplicates("claim").set_index("claim")


def test_a_page_fails_for_a_wrong_number_and_for_one_without_a_source():
    for text, problem in {
        "a 0.52": "should have 0.514",
        "a 0.51, 7.5": "no source for 7.5",
    }.items():
        page = Page("", text)
        page.says("a", 0.514)
        with pytest.raises(AssertionError, match=problem):
            page.check()


def test_every_link_leads_to_a_file_and_a_heading():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for name, part in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if part:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert part in anchors, (page.name, name, part)


def test_the_published_results_follow_from_the_records():
    for folder in (path.parent for path in ROOT.glob("figures/*/records")):
        columns = ["job", "in_domain", "baseline", TARGET, SOURCE]
        saved = pd.read_csv(folder / "results.csv")[columns]
        pd.testing.assert_frame_equal(saved, results(folder.name)[columns], check_dtype=False)


def test_the_readme():
    page, unseen = Page("README.md"), benchmark("trials")["unseen"]["all"]
    page.says("| ADDA in the paper", *percent(runs("paper"), "paper_adapted_target"))
    page.says("[Our ADDA]", *percent(runs("paper")))
    page.says("[Our `best`", *percent(best_runs()))
    page.says("unseen pairs", unseen["pairs"], 100 * unseen["mean_gain_under_90"])
    assert unseen["worst_gain"] >= 0
    photos = runs("office31", "photos")
    page.says("pretrained DINOv2", 100 * photos.baseline.mean(), 100 * photos[TARGET].mean())
    counts = verdicts().verdict.value_counts()[["holds", "depends on the seed", "does not hold"]]
    page.says("claims checked", counts.sum(), *counts)
    speeds = [benchmark("whole_paper")[precision] for precision in ("auto", "float32")]
    page.says("times faster", *(s[key] for s in speeds for key in ("whole_paper_minutes", "ratio")))
    page.check()


def test_the_reproduction():
    page = Page("docs/reproduction.md")
    for shift, published in paper.TABLE_2.items():
        rows = runs("paper", shift=shift)
        cells = [value for c in paper.COLUMNS for value in (*interval(rows[c]), published[c])]
        if shift in ((M, S), (S, M), (U, M)):
            cells = [*interval(rows.in_domain), paper.TABLE_1[shift[0]], *cells]
        page.says(f"| {shift_title(*shift)} |", *cells)
    for shift in SHIFTS[:3]:
        published = paper.TABLE_2[shift][TARGET] - paper.TABLE_2[shift]["baseline"]
        page.says("three shifts that gain", runs("paper", shift=shift).gain.mean(), published)

    claims = verdicts()
    for verdict, group in claims.drop([27, 28, 30]).groupby("verdict"):
        (line,) = (line for line in page.lines if line.startswith(f"| {verdict.capitalize()} |"))
        assert line.split(" | ")[1] == ", ".join(map(str, group.index))
    for number, words in {27: "100 wide", 28: "four times as long", 30: "randomizing the"}.items():
        page.says(words, float(claims.ours[number].split()[-1]))
        assert claims.verdict[number].capitalize() in next(x for x in page.lines if words in x)
    drops = runs("paper").query("source != 'svhn'").eval("drop = in_domain - adapted_source")
    page.says("| Does not hold |", drops.groupby("shift")["drop"].mean().max(), 0.02)

    rows = runs("paper", shift=(M, S))
    page.says("Always answering", rows.baseline_floor.mean())
    page.says("class-balanced one", *rows[["baseline_balanced", f"{TARGET}_balanced"]].mean())
    for shift in ((M, S), (U, S), (S, M)):
        sides = runs("paper", shift=shift).eval("sides_after_wrong - sides_after_right")
        page.says("Grad-CAM does not", *interval(sides))
    page.says("Its gains of", 0.6059 - 0.5969, 0.2542 - 0.2567)
    page.says("| Adapting | 150", 0.5)
    blurred_in(page)
    variants_in(page)
    forensics_in(page)
    page.check()


def blurred_in(page):
    for column, heading in paper.COLUMNS.items():
        page.after("### Blurred USPS", f"| {heading} | MNIST → USPS")
        for shift in ((M, U), (U, M), (S, U), (U, S)):
            sharp = runs("paper", shift=shift).query("seed == 5")
            blurred = (runs(folder, "blurred", shift) for folder in ("blurred", "forensics"))
            ours = (rows[column].item() for rows in (sharp, *blurred))
            page.says(f"| {shift_title(*shift)} |", *ours, paper.TABLE_2[shift][column])
    gaps = runs("forensics", "blurred").query("source != 'mnist'").eval("baseline - paper_baseline")
    page.says("other three baselines", ceil(100 * gaps.abs().max()) / 100)


def variants_in(page):
    def three(recipe, shift=None):
        return runs("variants", recipe, shift).query("seed < 3")

    page.after("## Which details matter")
    for recipe in {*runs("variants", shift=(U, M)).recipe}:
        if "training-mode" not in recipe:
            rows = three(recipe, (U, M))
            page.says(f"| `{recipe}` |", *rows[TARGET], rows[TARGET].mean(), rows[SOURCE].mean())
    page.says("| `beta1-half`", 0.5)
    page.says("gives the best result", 0.5)

    recipes = "adda", "batch-norm", "batch-norm-training-mode"
    page.after("| In-domain | MNIST")
    gaps = []
    for name, published in paper.TABLE_1.items():
        means = [three(r).query("source == @name").in_domain.mean() for r in recipes]
        page.says(f"| {name.upper()} |", *means, published)
        gaps.append(abs(means[-1] - published))
    page.says(
        "explain Table 1", ceil(1000 * max(gaps)) / 1000, three("training-mode").in_domain.mean()
    )
    for column, heading in paper.COLUMNS.items():
        page.after("### Batch normalization", f"| {heading} | MNIST → USPS")
        for shift in ((M, U), (U, M), (S, U), (U, S)):
            means = [three(recipe, shift)[column].mean() for recipe in recipes]
            page.says(f"| {shift_title(*shift)} |", *means, paper.TABLE_2[shift][column])
    above = three(recipes[-1], (M, U)).eval("baseline - paper_baseline").mean()
    page.says("part of the baselines", above)
    page.says("longer adaptation", three("four-times-longer")[SOURCE].mean())


def forensics_in(page):
    page.after("### A forensic search")
    search = runs("forensics").query("recipe not in ('nearest', 'blurred')")
    page.says("tries", search.recipe.nunique())
    images = runs("forensics", shift=(M, U)).query("method == 'none'")
    padded = images[images.recipe.str.endswith("padded")]
    lowest = floor(100 * images.baseline.min()) / 100, floor(10 * padded.baseline.min()) / 10
    page.says("No enlargement", len(images), lowest[0], paper.TABLE_2[M, U]["baseline"], lowest[1])

    tried = {f"| {count} epochs": f"shorter-epochs-{count}" for count in (2, 5, 15, 40)}
    tried |= {"| A tenth": "slower-learning_rate-1e-05", "| A hun": "slower-learning_rate-1e-06"}
    for words, recipe in tried.items():
        page.says(words, *runs("forensics", recipe)[[TARGET, SOURCE]].to_numpy().ravel())
    page.says("| The paper", *(paper.TABLE_2[s][c] for s in SHIFTS[:2] for c in (TARGET, SOURCE)))

    def gaps(rows):
        return pd.concat([(rows[c] - rows[f"paper_{c}"]).abs() for c in paper.COLUMNS])

    nearest = min(tried.values(), key=lambda recipe: gaps(runs("forensics", recipe)).mean())
    assert nearest == "shorter-epochs-2"
    for row in runs("forensics", "nearest").to_dict("records"):
        page.says(row["shift"], *(row[of + c] for c in paper.COLUMNS for of in ("", "paper_")))
    seen, unseen = ((gaps(runs("forensics", r)) <= 0.02).sum() for r in (nearest, "nearest"))
    ours = [(gaps(rows) <= 0.02).sum() for _, rows in runs("paper").groupby("seed")]
    page.says("It matches", seen + unseen, 18, 0.02, unseen, 12, min(ours), max(ours))


def test_the_methods():
    page = Page("docs/methods.md")
    comparison_in(page)

    page.after("## The best recipe")
    best = best_runs()
    page.says("| The paper's ADDA", *percent(best, "paper_adapted_target"))
    page.says("before adapting", *percent(best, "baseline"))
    page.says("| **`best`**", *percent(best))
    page.says("worst seed", *percent(best, how="min")[:-1])
    page.says("stays within", 100 * best.eval("in_domain - adapted_source").max())
    page.says("without the limit", *100 * runs("best-without-limit")[TARGET])
    page.says("It rises from 0", 0, 1, 0.7, 0.94)
    records = [record for name in BEST for record in read_folder(ROOT / "figures" / name)]
    page.says("spread above", len(records), min(record.curve("spread")[0] for record in records))
    assert benchmark("same_best")["same_weights"]

    page.after("### What each ingredient buys")
    for recipe, rows in runs("ablation").groupby("recipe"):
        minutes = rows.eval("pretrain_seconds + adapt_seconds").mean() / 60
        page.says(f"| `{recipe}` |", *100 * rows[["baseline", TARGET]].to_numpy().ravel(), minutes)
    page.says("| `best-adversarial`", 0.1)

    changes = [
        rows.eval("change = selected_accuracy - last_accuracy") for rows in (runs("paper"), best)
    ]
    adda, of_best = (percent(rows, "change")[:-1] for rows in changes)
    page.says("not a default", adda[5], adda[3], -adda[2], max(map(abs, of_best)))
    page.check()


def comparison_in(page):
    def by_seed(recipe, column, shift=None):
        return runs("methods", recipe, shift).groupby("seed")[column].mean()

    page.after("## The comparison")
    for recipe, rows in runs("methods").groupby("recipe"):
        page.says(f"| `{recipe}` |", *percent(rows), 100 * rows[SOURCE].mean())
    for words, recipe in {
        "| No adaptation": "adda",
        "before adapting": "randomized-source",
    }.items():
        rows = runs("methods", recipe)
        page.says(words, *percent(rows, "baseline"), 100 * rows.in_domain.mean())
    page.says("| ADDA, by Tzeng", *(100 * paper.TZENG[shift][TARGET] for shift in SHIFTS[:3]))
    page.says("| DANN, by Ganin", 73.9)
    page.says(
        "ADDA's seeds", *(100 * x for r in ("adda", "dann") for x in by_seed(r, TARGET, (S, M)))
    )
    page.says("SFA, which sees", *100 * (by_seed("sfa", TARGET) - by_seed("adda", "baseline")))
    adapted = [r for r in read_folder(ROOT / "figures/methods") if r.recipe != "sfa"]
    late = pd.Series({record.name: 100 * late_change(record) for record in adapted})
    page.says("last quarter", late.median(), 3, (late > 3).sum(), len(late))
    page.says("least steady", *100 * by_seed("aae", TARGET, (U, M)), late["aae-usps-mnist-2"])

    page.after("### The trials")
    trials = 100 * runs("tuning").groupby("recipe")[TARGET].mean()
    for method in {*runs("methods").recipe}:
        own = trials[trials.index.str.startswith(method)].sort_values(ascending=False)
        assert len(own) == 4
        before = runs("tuning", "none", (M, S) if "random" in method else (S, M))
        baseline = trials["none"] if method == "sfa" else 100 * before.baseline.mean()
        page.says(f"| `{method}` |", baseline, *own)
    plain = [f"{name}-encoder-lenet" for name in ("adda-on-features", "dann-ganin", "aae-fast")]
    page.says("plain `lenet`", 100 * runs("tuning", plain[0]).baseline.mean(), *trials[plain])
    page.says("keeps the defaults", trials["adda-paper"])


def late_change(record):
    """Of the curves' target accuracy, from the third quarter of the steps to the fourth."""
    quarter = np.ceil(4 * record.curve("step") / record.curve("step")[-1])
    third, fourth = (np.nanmean(record.curve("target_accuracy")[quarter == n]) for n in (3, 4))
    return abs(fourth - third)


def test_the_photographs():
    page, gains = Page("docs/photographs.md"), {}
    shifts = [(a, b) for a in ("amazon", "dslr", "webcam") for b in ("amazon", "dslr", "webcam")]
    shifts = [(a, b) for a, b in shifts if a != b]
    for recipe in ("adda", "dann", "photos", "photos-larger"):
        rows = runs("office31", recipe)
        page.says(f"`{recipe}`{'**' * ('photos' in recipe)} |", *percent(rows, shifts=shifts))
        gains[recipe] = 100 * rows.gain.mean()
    for words, recipe in {"| Small DINOv2": "none", "| Base DINOv2": "photos-larger"}.items():
        page.says(words, *percent(runs("office31", recipe), "baseline", shifts))
    page.says("That gain is", gains["photos"], gains["adda"], gains["dann"])
    page.says("| ResNet-50", 79.5, 86.1, 87.3, 87.7, 89.6)
    page.says("| ViT-B", 95.0, 96.0)
    page.check()


def test_the_trials_on_own_data():
    page, trials = Page("docs/own-data.md"), benchmark("trials")
    columns = [*map(trials["unseen"].get, ("all", "best", "photos")), trials["development"]["all"]]
    for words, key in {
        "| Pairs |": "pairs",
        "| Pairs on which": "base_delivered",
        "| Mean gain": "mean_gain_under_90",
        "of the delivered model |": "worst_gain",
        "of the adapted model |": "worst_gain_of_adapted",
        "| Mean error": "estimate_error",
        "| Worst error": "worst_estimate_error",
        "| Mean gap": "calibration_error",
    }.items():
        page.says(words, *(column[key] * (1 if "Pairs" in words else 100) for column in columns))
    passed_up = (p["adapted"] - p[p["delivered"]] for p in trials["unseen"]["pairs"])
    page.says("passes up", 100 * max(passed_up))
    page.check()
