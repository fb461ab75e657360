"""Convolution, 2x2 max-pool and ReLU as one layer, which is faster than torch's on the CPU.

After pooling, ReLU and dropout, only a few percent of a convolution's outputs have a gradient.
Torch's backward pass multiplies all the zeros too; this one visits only the rest.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import Function, once_differentiable
from torch.nn import functional as F

from addalib.speed import kernels

_BITS = {torch.bfloat16: torch.int16, torch.float32: torch.int32}


class ConvPool(nn.Module):
    """`relu(max_pool2d(norm(conv(x)), 2))`. Other devices, and `plain = True`, run just that."""

    def __init__(self, inputs: int, outputs: int, batch_norm: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernels.SIZE)
        self.norm = nn.BatchNorm2d(outputs) if batch_norm else nn.Identity()
        self.plain = batch_norm  # batch statistics give every output a gradient

    def forward(self, x: Tensor) -> Tensor:
        traced = torch.compiler.is_compiling() or torch.jit.is_tracing()  # cannot follow Numba
        if self.plain or traced or not x.is_cpu or x.dtype not in _BITS:
            return F.relu(F.max_pool2d(self.norm(self.conv(x)), 2))
        return _SparseConvPool.apply(x, self.conv.weight, self.conv.bias)


class _SparseConvPool(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        rows, columns = ((length - kernels.SIZE + 1) // 2 for length in x.shape[2:])
        shape = len(x), rows, columns, len(weight)
        ctx.corners = np.empty(shape, np.uint8)
        if x.shape[1] == 1:  # with one channel, writing out the unpooled maps is the main cost
            pooled = torch.empty(shape, dtype=torch.float32)
            arrays = _array(x), _array(weight), bias.detach().numpy(), pooled.numpy()
            kernels.grey_conv_pool(rows, columns)(*arrays, ctx.corners)
        else:
            maps = F.conv2d(x, weight, bias).permute(0, 2, 3, 1).contiguous()
            pooled, bits = maps.new_empty(shape), _BITS[maps.dtype]
            kernels.pool(maps.view(bits).numpy(), pooled.view(bits).numpy(), ctx.corners)
        return pooled.permute(0, 3, 1, 2)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        x, weight = map(_array, ctx.saved_tensors)
        wants_x = ctx.needs_input_grad[0]
        grads = kernels.backward(x, weight, _array(upstream), ctx.corners, wants_x)
        x_grad, weight_grad, bias_grad = map(torch.from_numpy, grads)
        x_grad, weight_grad = x_grad.permute(0, 3, 1, 2), weight_grad.permute(0, 3, 1, 2)
        return x_grad if wants_x else None, weight_grad, bias_grad


def _array(maps: Tensor) -> np.ndarray:
    return maps.detach().permute(0, 2, 3, 1).float().contiguous().numpy()
