"""What the training loop asks of a method."""

from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from addalib.models import Model
from addalib.settings import Schedule


class Method(nn.Module):
    """An update step. Submodules and optimisers go into checkpoints; plain tensors do not."""

    def __init__(self, model: Model, schedule: Schedule, *sizes: int) -> None:
        super().__init__()
        self.model, self.schedule = model, schedule
        self.sizes = sizes  # of each set of images that `step` draws from
        self.optimizers: list[Optimizer] = []

    def step(self, batches: tuple[Tensor, ...]) -> dict[str, Tensor]:
        """Update on one batch of indices for each of `sizes`. Return what the curves show."""
        raise NotImplementedError

    def adam(self, part: nn.Module, learning_rate: float) -> Optimizer:
        optimizer = Adam(part.parameters(), learning_rate, self.schedule.betas, fused=True)
        self.optimizers.append(optimizer)
        return optimizer


def descend(loss: Tensor, optimizer: Optimizer) -> None:
    """One update. Only this optimiser's parameters get gradients, which saves the others' cost."""
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    for parameter in parameters:
        parameter.grad = None
    loss.backward(inputs=parameters)
    optimizer.step()
