import pytest
from conftest import run_cells
from made_up import panel, record

from addalib.study import paper

CELLS = run_cells("04_report", only="claims")
SHIFTS, scorecard, verdict = CELLS["SHIFTS"], CELLS["scorecard"], CELLS["verdict"]
HOLDS, FAILS, DEPENDS, NOT_RUN = "holds", "does not hold", "depends on the seed", "not run"
NARROW, LONGER = {"adapt": {"discriminator_width": 100}}, {"adapt": {"epochs": 600}}


def the_paper(seed=0, changed=None, **changes):
    return [record(shift, seed, **(changes if shift == changed else {})) for shift in SHIFTS]


def judged(records):
    return {row["Claim"]: row for row in scorecard(records).to_dict("records")}


def test_the_papers_own_tables_and_descriptions_satisfy_its_claims():
    records = the_paper()
    for made in records:
        assert {name: made.panel(name).accuracy for name in paper.COLUMNS} == paper.TABLE_2[
            made.shift
        ]
    rows = judged(records)
    assert list(rows) == list(range(1, 31))
    assert {n for n, row in rows.items() if row["Verdict"] != HOLDS} == {2, 27, 28, 30}
    assert rows[1]["Note"] == "provisional"
    for number in (1, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 17, 18, 19, 20, 24, 25):
        assert rows[number]["Ours"] == rows[number]["Paper"]


@pytest.mark.parametrize(
    ("number", "shift", "changes"),
    [
        (1, "M→S", {"in_domain": panel(0.96)}),
        (3, "S→M", {"in_domain": panel(0.91)}),
        (4, "S→U", {"adapted_target": panel(0.59)}),
        (5, "S→U", {"adapted_target": panel(0.59)}),
        (6, "U→M", {"adapted_target": panel(0.9)}),
        (7, "S→M", {"adapted_target": panel(0.8)}),
        (8, "M→S", {"fixed": 310, "broken": 300}),
        (8, "M→S", {"adapted_target": panel(0.1), "fixed": 0, "broken": 1374}),
        (9, "S→U", {"adapted_target": panel(0.7)}),
        (10, "U→S", {"adapted_target": panel(0.23)}),
        (11, "M→U", {"adapted_source": panel(0.99)}),
        (12, "U→S", {"adapted_source": panel(0.92)}),
        (13, "S→U", {"adapted_source": panel(0.83)}),
        (14, "S→M", {"adapted_source": panel(0.4, 3), "adapted_target": panel(0.7, 3)}),
        (16, "M→S", {"adapted_source": panel(0.9, ones=0.5)}),
        (16, "S→U", {"adapted_source": panel(0.5, errors_to=3, ones=0.9)}),
        (17, "S→M", {"adapted_source": panel(0.4, errors_to=3)}),
        (18, "U→S", {"adapted_target": panel(0.25, errors_to=1)}),
        (19, "S→U", {"adapted_source": panel(0.7, errors_to=3)}),
        (19, "M→S", {"adapted_target": panel(0.3)}),
        (20, "U→S", {"adapted_target": panel(0.45)}),
        (21, "U→S", {"adapted_source": panel(0.9, purity=0.84)}),
        (22, "M→S", {"adapted_source": panel(0.9, close=[(1, 2), (1, 3), (1, 4)])}),
        (23, "M→S", {"adapted_source": panel(0.9, close=[(4, 9)])}),
        (24, "S→U", {"adapted_target": panel(0.6, impure=(4, 8))}),
        (25, "S→M", {"adapted_target": panel(0.6, impure=(4, 7, 8, 2))}),
        (26, "S→U", {"adapted_source": panel(0.7, purity=0.55)}),
        (29, "M→S", {"adapt_curves": {"epoch": [0, 125], "target_accuracy": [0.1, 0.2]}}),
    ],
)
def test_a_result_against_a_claim_fails_it(number, shift, changes):
    assert judged(the_paper(0, shift, **changes))[number]["Verdict"] == FAILS


def test_claim_15_fails_when_errors_go_elsewhere():
    elsewhere = {
        "adapted_source": panel(0.5, errors_to=3),
        "adapted_target": panel(0.5, errors_to=3),
    }
    assert judged([record(shift, **elsewhere) for shift in SHIFTS])[15]["Verdict"] == FAILS


@pytest.mark.parametrize(("accuracy", "better"), [(0.95, True), (0.1, False)])
def test_claims_that_need_runs_of_their_own(accuracy, better):
    outcome = {"adapted_target": panel(accuracy)}
    rows = judged(
        [
            *the_paper(),
            record("U→M", recipe="narrow", settings=NARROW, **outcome),
            record("U→S", recipe="longer", settings=LONGER, **outcome),
            *(
                record(s, recipe="any", settings={"pretrain": {"randomization": {}}}, **outcome)
                for s in SHIFTS
            ),
        ]
    )
    holding = [rows[number]["Verdict"] == HOLDS for number in (27, 28, 30)]
    assert holding == [not better, better, better]


@pytest.mark.parametrize(
    ("values", "expected"), [((0.70, 0.72, 0.74), HOLDS), ((0.899, 0.9, 0.901), FAILS)]
)
def test_claim_2_uses_the_prediction_interval(values, expected):
    seeds = [
        the_paper(seed, "U→M", adapted_target=panel(value)) for seed, value in enumerate(values)
    ]
    assert judged(sum(seeds, []))[2]["Verdict"] == expected
    assert judged(sum(seeds[:2], []))[2]["Verdict"] == NOT_RUN


def test_claim_30_goes_by_settings_and_not_by_names():
    longer = {"pretrain": {"randomization": {}, "epochs": 160}}
    others = [record(shift, recipe="randomized-source", settings=longer) for shift in SHIFTS]
    assert judged([*the_paper(), *others])[30]["Verdict"] == NOT_RUN


def test_the_figure_beside_a_verdict_agrees_with_it():
    purities = 0.86, 0.86, 0.86, 0.86, 0.2
    seeds = [
        the_paper(seed, "U→S", adapted_source=panel(0.9, purity=purity))
        for seed, purity in enumerate(purities)
    ]
    row = judged(sum(seeds, []))[21]
    assert (row["Verdict"], row["True for"], row["Note"]) == (HOLDS, "4 of 5 seeds", "")
    assert row["Ours"].endswith("U→S 0.86")


def test_other_settings_and_missing_shifts_get_no_verdict():
    shortened = [record(shift, settings={"adapt": {"epochs": 1}}) for shift in SHIFTS]
    assert {row["Verdict"] for row in judged(shortened).values()} == {NOT_RUN}
    rows = judged([record("U→S")])
    assert {number for number, row in rows.items() if row["Verdict"] != NOT_RUN} == {18, 20}


@pytest.mark.parametrize(
    ("true", "expected"), list(enumerate([FAILS, FAILS, DEPENDS, DEPENDS, HOLDS, HOLDS]))
)
def test_verdict_thresholds_over_five_seeds(true, expected):
    assert verdict([True] * true + [False] * (5 - true)) == expected
