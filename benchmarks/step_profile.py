"""Where the time of one adaptation step goes (SVHN to MNIST, one core), in milliseconds."""

import time
from collections import Counter

from torch.profiler import ProfilerActivity, profile

import addalib
from addalib.models import Model
from benchmarks import measure

STEPS = 300
PARTS = {
    "aten::addmm": "linear layers",
    "aten::mm": "linear layers",
    "aten::mkldnn_convolution": "second convolution, forward",
    "_SparseConvPool": "first convolution and both pools, forward",
    "_SparseConvPoolBackward": "both convolutions, backward",
    "aten::_fused_adamw_": "Adam",
    "Optimizer.step#AdamW.step": "Adam",
    "aten::copy_": "casts and copies",
}


class Timed:
    """An observer that notes the end of each epoch."""

    def __init__(self) -> None:
        self.profile, self.ends = profile(activities=[ProfilerActivity.CPU]), list[float]()

    def __call__(self, model: Model) -> dict[str, float]:
        self.ends.append(time.perf_counter())
        if len(self.ends) == 3:  # the first epoch warms up, the second is timed, the third profiled
            self.profile.start()
        return {}


def main() -> None:
    svhn, mnist = addalib.load_domain("svhn"), addalib.load_domain("mnist")
    base, timed = addalib.pretrain(svhn.train, addalib.Pretrain(epochs=3)), Timed()
    addalib.adapt(base, svhn.train, mnist.train.images, addalib.Adapt(epochs=3), observer=timed)
    timed.profile.stop()
    parts = Counter[str]()
    for event in timed.profile.key_averages():
        parts[PARTS.get(event.key, "the rest")] += event.self_cpu_time_total / 1000 / STEPS
    findings = {
        "step_ms": round(1000 * (timed.ends[2] - timed.ends[1]) / STEPS, 2),
        "parts_ms_under_the_profiler": {part: round(ms, 2) for part, ms in parts.most_common()},
    }
    measure.save("step_profile", findings)


if __name__ == "__main__":
    main()
