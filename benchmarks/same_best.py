"""Show that today's self-training trains the six shifts as the runs of its revision 1 did.

In those runs the base model's answers are even, so every step is bold. From one such base model,
this takes the same steps under their commit and today's code, and compares the weights.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import addalib
from addalib.study.results import read_folder
from benchmarks import measure

RELEASE = "ec5fb3b"
_TRAIN = """
import addalib, sys, torch
from addalib import Compute
recipe = addalib.Run.open("best").experiment.recipes["best"]
source, target = (addalib.load_domain(name).train for name in ("mnist", "usps"))
first, second = (s.model_copy(update={"steps": 150}) for s in (recipe.pretrain, recipe.adapt))
base = addalib.pretrain(source, first, encoder=recipe.encoder, compute=Compute(threads=1))
model = addalib.adapt(base, source, target.images, second, compute=Compute(threads=1))
addalib.save_model(model, sys.argv[1])
"""


def main() -> None:
    records = read_folder("figures/best-revision-1")
    spreads = {record.name: record.curve("spread")[0] for record in records}
    with tempfile.TemporaryDirectory() as scratch:
        weights, path = [], Path(scratch, "model")
        for code in (measure.checked_out(RELEASE, Path(scratch)), measure.ROOT):
            subprocess.run([sys.executable, "-c", _TRAIN, path], cwd=code, check=True)
            model = addalib.load_model(path)
            weights.append([*model.state_dict().values(), *model.source_statistics.values()])
    same = all(old.equal(new) for old, new in zip(*weights, strict=True))
    measure.save("same_best", {"same_weights": same, "spread_of_each_base_model": spreads})


if __name__ == "__main__":
    main()
