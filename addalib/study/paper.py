"""Published figures to compare with. Nothing here reaches training."""

TITLE = (
    "An In-Depth Analysis of Adversarial Discriminative Domain Adaptation for Digit Classification"
)
CITATION = "Choi, Rodriguez and Young, arXiv:2412.19391"
ADDRESS = "https://arxiv.org/abs/2412.19391"

TEST_IMAGES = {"mnist": 10000, "usps": 2007, "svhn": 26032}
TABLE_1 = {"mnist": 0.9879, "svhn": 0.8686, "usps": 0.9517}

COLUMNS = {"baseline": "Baseline", "adapted_target": "ADDA-target", "adapted_source": "ADDA-source"}
TABLE_2 = {
    shift: dict(zip(COLUMNS, row, strict=True))
    for shift, row in {
        ("mnist", "svhn"): (0.2374, 0.3292, 0.9784),
        ("mnist", "usps"): (0.4305, 0.6886, 0.9838),
        ("svhn", "mnist"): (0.5707, 0.6910, 0.3661),
        ("svhn", "usps"): (0.5969, 0.6059, 0.7775),
        ("usps", "mnist"): (0.5732, 0.7658, 0.9427),
        ("usps", "svhn"): (0.2567, 0.2542, 0.9412),
    }.items()
}

# Tzeng et al. 2017, whose protocol differs: docs/reproduction.md lists how.
TZENG = {
    ("mnist", "usps"): {"baseline": 0.752, "adapted_target": 0.894},
    ("usps", "mnist"): {"baseline": 0.571, "adapted_target": 0.901},
    ("svhn", "mnist"): {"baseline": 0.601, "adapted_target": 0.760},
}

# The shifts that the paper draws, in the order of its figures.
DRAWN = [("mnist", "svhn"), ("svhn", "mnist"), ("svhn", "usps"), ("usps", "svhn")]
FIGURES = {
    (kind, *shift): first + index
    for kind, first in {"confusion": 2, "tsne": 6}.items()
    for index, shift in enumerate(DRAWN)
}
