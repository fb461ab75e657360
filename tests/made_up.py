"""Records with chosen values, in which every claim of the paper is true."""

from itertools import combinations

import numpy as np

from addalib.data.catalogue import Origin
from addalib.study import paper
from addalib.study.records import Attention, Panel, Record

PER_CLASS = 1000
NAMES = {"M": "mnist", "U": "usps", "S": "svhn"}


def panel(accuracy, errors_to=None, ones=None, purity=0.3, impure=(), close=()):
    """Errors go to one class, or evenly to all. `ones` is the recall of the digit 1."""
    right = np.zeros(10, int) if ones is None else np.eye(10, dtype=int)[1] * int(ones * PER_CLASS)
    others = [digit for digit in range(10) if ones is None or digit != 1]
    for index in range(round(accuracy * 10 * PER_CLASS) - right.sum()):
        right[others[index % len(others)]] += 1
    counts = np.diag(right)
    for digit in range(10):
        wrong = [errors_to] if errors_to not in (None, digit) else np.delete(range(10), digit)
        counts[digit] += np.bincount(
            np.resize(wrong, PER_CLASS - right[digit]).astype(int), minlength=10
        )
    return Panel(
        confusion=counts.tolist(),
        purity=[purity - 0.1 * (digit in impure) for digit in range(10)],
        centroid_distances=[1 if pair in close else 2 for pair in combinations(range(10), 2)],
    )


def record(shift, seed=0, **changes):
    source, target = NAMES[shift[0]], NAMES[shift[-1]]
    cells = paper.TABLE_2[source, target]
    origins = {
        side: Origin(
            name=name,
            n_train=1,
            n_test=10000,
            fingerprint=name,
            built_in=False,
            unofficial_files=(),
        )
        for side, name in {"source": source, "target": target}.items()
    }
    gained = round((cells["adapted_target"] - cells["baseline"]) * 10 * PER_CLASS)
    best_early = [0.5, 0.9, 0.5] if shift == "M→S" else [0.5, 0.5, 0.9]
    curves = dict.fromkeys(
        ("discriminator_accuracy", "entropy", "spread", "drift"), [None, 0.8, 0.8]
    )
    values = {
        "recipe": "adda",
        **origins,
        "seed": seed,
        "job": "made-up",
        "training_version": 1,
        "revisions": {"pretrain": 1, "adapt": 1},
        "settings": {},
        "compute": {},
        "classes": list("0123456789"),
        "in_domain": panel(paper.TABLE_1[source]),
        **{name: panel(value, **PANELS.get((shift, name), {})) for name, value in cells.items()},
        "fixed": 300 + gained,
        "broken": 300,
        **dict.fromkeys(
            ("distance_before", "distance_after", "pretrain_seconds", "adapt_seconds"), 1
        ),
        "attention_before": Attention(right=0.4, wrong=0.5),
        "attention_after": Attention(right=0.4, wrong=None),
        "pretrain_curves": {"epoch": [0, 1], "source_accuracy": [0.1, 0.9]},
        "adapt_curves": curves | {"epoch": [0, 1, 150], "target_accuracy": best_early},
        "environment": {"device": "cpu", "precision": "float32"},
    }
    made = Record(**values | changes)
    if shift == "U→S" and "adapted_target" not in changes:  # only the 2s are read well
        counts = made.adapted_target.counts
        counts[2] = np.eye(10, dtype=int)[2] * PER_CLASS
        for digit, moved in enumerate(np.diff(np.linspace(0, counts.trace() - 2542, 8).round()), 3):
            counts[digit, digit] -= moved
            counts[digit, 2] += moved
        made.adapted_target.confusion = counts.tolist()
    return made


CLEAR = {"purity": 0.95, "close": [(1, 4), (1, 7), (4, 9), (3, 5)]}
PANELS = {
    ("M→S", "adapted_source"): {"errors_to": 1, "ones": 1, **CLEAR},
    ("M→S", "adapted_target"): {"errors_to": 1, "ones": 0.9},
    ("S→M", "adapted_source"): {"errors_to": 1, "ones": 0.9},
    ("S→M", "adapted_target"): {"errors_to": 1, "ones": 0.9, "impure": (4, 7, 8, 9)},
    ("S→U", "adapted_target"): {"errors_to": 1, "ones": 0.9, "impure": (4, 9)},
    ("S→U", "adapted_source"): {"ones": 0.7},
    ("U→S", "adapted_source"): {"ones": 0.9, **CLEAR},
    ("U→S", "adapted_target"): {"errors_to": 2},
}
