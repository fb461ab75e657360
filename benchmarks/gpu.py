"""Milliseconds a step on a CUDA GPU: everyday PyTorch, and addalib without and with graphs."""

import time
from unittest.mock import patch

import addalib
from addalib.batch.jobs import Job, Run
from addalib.methods import method_named
from addalib.models import Model
from benchmarks import everyday, measure

EPOCHS = 12  # of USPS
WARM_UP_EPOCHS = 4  # by then the last, smaller batch has its graph too


def step_milliseconds(job: Job, stage: str, graphs: bool) -> float:
    settings = getattr(job.settings, stage).model_copy(update={"epochs": EPOCHS, "steps": None})
    source, target = (job.run.domain(name).train for name in (job.source, job.target))
    encoder, ends = job.settings.encoder, []

    def clock(model: Model) -> dict[str, float]:
        ends.append(time.perf_counter())  # the loop has waited for the epoch's losses
        return {}

    with patch.object(method_named(settings.method), "replayable", graphs):
        if stage == "pretrain":
            model = addalib.pretrain(source, settings, encoder=encoder, observer=clock)
        else:
            base = addalib.pretrain(source, addalib.Pretrain(epochs=1), encoder=encoder)
            model = addalib.adapt(base, source, target.images, settings, observer=clock)
    rows = model.history.rows
    steps = rows[-1]["step"] - rows[WARM_UP_EPOCHS]["step"]
    return round(1000 * (ends[-1] - ends[WARM_UP_EPOCHS]) / steps, 3)


def main() -> None:
    findings: dict[str, object] = {}
    for name in ("paper", "best"):
        job = Run.open(name).job(source="usps", target="mnist")
        for stage in ("pretrain", "adapt"):
            findings[f"{name}, {stage}"] = {
                "plain": step_milliseconds(job, stage, graphs=False),
                "graphs": step_milliseconds(job, stage, graphs=True),
            }
    source, target = (everyday.Digits(name, job.run.data) for name in (job.source, job.target))
    encoder, pretraining = everyday.time_pretraining(source, steps=30, device="cuda")
    adaptation = everyday.time_adaptation(encoder, source, target, steps=30, device="cuda")
    findings["everyday"] = {
        "pretrain": round(1000 * pretraining, 3),
        "adapt": round(1000 * adaptation, 3),
    }
    measure.save("gpu", findings)


if __name__ == "__main__":
    main()
