import numpy as np
import pytest
import torch

from addalib import Compute
from addalib.runtime import computing
from addalib.speed.convpool import ConvPool


def both_ways(layer, x, upstream_density):
    """Output and gradients of the fast path, then of torch's own layers."""
    results = []
    for layer.plain in (False, True):
        output = layer(x)
        torch.manual_seed(1)
        upstream = torch.randn(output.shape) * (torch.rand(output.shape) < upstream_density)
        inputs = [x, *layer.parameters()] if x.requires_grad else list(layer.parameters())
        results.append([output, *torch.autograd.grad(output, inputs, upstream.to(output.dtype))])
    return results


@pytest.mark.parametrize("seed", range(24))
def test_matches_torch_on_random_shapes(seed):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    channels = int(random.choice([1, 3, 4, 20]))
    height, width = (28, 17) if channels == 1 else random.integers(6, 20, size=2)
    layer = ConvPool(channels, int(random.integers(1, 55)))
    x = torch.randn(int(random.integers(1, 6)), channels, height, width)
    if seed % 2:
        x = x.contiguous(memory_format=torch.channels_last)
    fast, plain = both_ways(layer, x.requires_grad_(seed % 3 > 0), random.choice([0, 0.1, 1]))
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("channels", "size"), [(1, 28), (20, 12)])
def test_ties_go_to_the_same_corner_as_in_torch(channels, size):
    layer = ConvPool(channels, 8)
    with torch.no_grad():  # whole numbers, so that equal sums are exactly equal
        layer.conv.weight.copy_(torch.randint(-1, 2, layer.conv.weight.shape))
        layer.conv.bias.fill_(1)
    x = (torch.rand(4, channels, size, size) < 0.02).float().requires_grad_()
    torch.testing.assert_close(*both_ways(layer, x, 1), rtol=1e-4, atol=1e-4)


def test_bfloat16_matches_torch_within_its_rounding():
    torch.manual_seed(0)
    layer, x = ConvPool(20, 50), torch.randn(8, 20, 12, 12)
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()
    with computing(Compute(device="cpu", precision="bfloat16")):
        fast, plain = both_ways(layer, x, 0.3)
    assert fast[0].dtype == torch.bfloat16
    assert torch.equal(fast[0], plain[0])
    for ours, theirs in zip(fast[1:], plain[1:], strict=True):
        assert (ours - theirs).norm() < 0.01 * theirs.norm()
