"""CUDA graphs. Models this small spend their time launching kernels, so a step is recorded once."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor
from torch.optim import Optimizer

Step = Callable[[tuple[Tensor, ...]], dict[str, Tensor]]
WARM_UP_STEPS = 2  # create what a graph cannot, such as Adam's moments


class Replay:
    """Stands in for `step`. One graph for each size of batch, as an epoch's last is smaller."""

    def __init__(self, step: Step, optimizers: list[Optimizer], device: torch.device) -> None:
        self.step, self.optimizers, self.stream = step, optimizers, torch.cuda.Stream(device)
        self.seen = Counter[tuple[int, ...]]()
        self.graphs: dict[tuple[int, ...], Step] = {}

    def __call__(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        sizes = tuple(map(len, batches))
        self.seen[sizes] += 1
        if self.seen[sizes] <= WARM_UP_STEPS:
            return self._warm_up(batches)
        if sizes not in self.graphs:
            self.graphs[sizes] = self._record(tuple(batch.clone() for batch in batches))
        return self.graphs[sizes](batches)

    def _warm_up(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        """A real step, on the stream that will record."""
        usual = torch.cuda.current_stream(self.stream.device)
        self.stream.wait_stream(usual)
        with torch.cuda.stream(self.stream):
            shown = {name: value.detach() for name, value in self.step(batches).items()}
        usual.wait_stream(self.stream)
        return shown

    def _record(self, inputs: tuple[Tensor, ...]) -> Step:
        graph = torch.cuda.CUDAGraph()
        self._allow_capture(True)
        with torch.cuda.graph(graph, stream=self.stream):
            shown = self.step(inputs)
            names, values = list(shown), torch.stack(list(shown.values())).detach()
        self._allow_capture(False)  # or Adam warns at the next warm-up step

        def replay(batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
            for recorded, batch in zip(inputs, batches, strict=True):
                recorded.copy_(batch)
            graph.replay()
            return dict(zip(names, values.clone(), strict=True))

        return replay

    def _allow_capture(self, allowed: bool) -> None:
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["capturable"] = allowed
