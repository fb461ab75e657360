"""CUDA graphs. Models this small spend their time launching kernels, so a step is recorded once."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from addalib.methods.base import Method

Step = Callable[[tuple[Tensor, ...]], dict[str, Tensor]]
WARM_UP_STEPS = 2  # create what a graph cannot, such as Adam's moments


class Replay:
    """Stands in for `step`. One graph for each variant of it, and for each size of batch."""

    def __init__(self, method: Method) -> None:
        self.method, self.stream = method, torch.cuda.Stream(method.model.device)
        self.seen = Counter[tuple]()
        self.graphs: dict[tuple, Step] = {}

    def __call__(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        kind = self.method.variant, *map(len, batches)
        self.seen[kind] += 1
        if self.seen[kind] <= WARM_UP_STEPS:
            return self._warm_up(batches)
        if kind not in self.graphs:
            self.graphs[kind] = self._record(tuple(batch.clone() for batch in batches))
        return self.graphs[kind](batches)

    def _warm_up(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        """A real step, on the stream that will record."""
        usual = torch.cuda.current_stream(self.stream.device)
        self.stream.wait_stream(usual)
        with torch.cuda.stream(self.stream):
            shown = {name: value.detach() for name, value in self.method.step(batches).items()}
        usual.wait_stream(self.stream)
        return shown

    def _record(self, inputs: tuple[Tensor, ...]) -> Step:
        graph = torch.cuda.CUDAGraph()
        self._allow_capture(True)
        with torch.cuda.graph(graph, stream=self.stream):
            shown = self.method.step(inputs)
            names, values = list(shown), torch.stack(list(shown.values())).detach()
        self._allow_capture(False)  # or Adam warns at the next warm-up step

        def replay(batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
            for recorded, batch in zip(inputs, batches, strict=True):
                recorded.copy_(batch)
            graph.replay()
            return dict(zip(names, values.clone(), strict=True))

        return replay

    def _allow_capture(self, allowed: bool) -> None:
        for optimizer in self.method.optimizers:
            optimizer.param_groups[0]["capturable"] = allowed
