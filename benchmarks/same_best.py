"""Show that today's self-training trains the published runs of `best` as their records have them.

With an evenness of 1 from the first step, no step differs. That is checked for every run, and the
cheapest run is trained again. Only the kind of CPU that the records name gives the same digits.
"""

import json
from pathlib import Path

import torch

import addalib
from addalib import files
from addalib.batch import stages
from addalib.provenance import environment
from addalib.runtime import computing
from addalib.signals import entropy
from addalib.study import as_curves
from addalib.study.results import read_folder


def main() -> None:
    run, published = addalib.Run.open("best"), {r.name: r for r in read_folder("figures/best")}
    runs = {}
    for job in run.jobs():
        base, (source, target) = stages.pretrain_stage(job), job.domains()
        arrays = map(torch.tensor, (source.train.images, source.train.labels, target.train.images))
        with computing(job.compute):
            method = addalib.method_named("self-training")(base, *arrays, job.settings.adapt)
        method.advance(0)
        curves = published[job.identity.name].pretrain_curves
        runs[job.identity.name] = {
            "same_pretraining": as_curves(base.history.rows) == curves,
            "spread": round(entropy(method.shares.cpu().numpy()), 4),
            "evenness_at_the_first_step": method.evenness.item(),
        }
    job = run.job(source="mnist", target="usps")
    stages.adapt_stage(job)
    new, old = addalib.analyse(job).record, published[job.identity.name]
    again = {
        "run": old.name,
        "same_curves": all(new.adapt_curves[key] == was for key, was in old.adapt_curves.items()),
        "same_confusion": new.panel("adapted_target").confusion
        == old.panel("adapted_target").confusion,
    }
    text = json.dumps({"environment": environment(), "runs": runs, "again": again}, indent=1)
    files.write(Path(__file__).parent / "results" / "same_best.json", f"{text}\n")
    print(text)


if __name__ == "__main__":
    main()
