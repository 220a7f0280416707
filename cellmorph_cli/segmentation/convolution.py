"""Convolution layers for small pictures.

Copying windows into a matrix for BLAS costs more than the product at these sizes, and the compiler
does not keep a plain loop's sums in registers. So the sums are declared as vectors of LANES
floats, which LLVM maps to whatever the processor has.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]])


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _load(_: Any, array: Any, index: Any) -> Any:
    """array.flat[index : index + LANES]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _Lanes()(array, types.intp), emit


def _add_product(_: Any, array: Any, index: Any, weights: Any, total: Any) -> Any:
    """total + array.flat[index] * weights"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factor = _spread(builder, builder.load(_address(context, builder, signature, values)))
        product = builder.fmul(factor, values[2], flags=["contract"])
        return builder.fadd(values[3], product, flags=["contract"])

    return _Lanes()(array, types.intp, weights, total), emit


def _store(_: Any, array: Any, index: Any, total: Any, floor: Any) -> Any:
    """array.flat[index : index + LANES] = maximum(total, floor)"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        least = _spread(builder, values[3])
        kept = builder.select(builder.fcmp_ordered(">", values[2], least), values[2], least)
        builder.store(kept, builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, total, types.float32), emit


load, add_product, store = map(intrinsic, (_load, _add_product, _store))


class Layer(NamedTuple):
    """Outputs come in groups of LANES; the last group is filled up with zeros."""

    kernel: Floats  # group × row × (column, input) × lane
    bias: Floats

    @classmethod
    def pack(cls, kernel: Floats, bias: Floats) -> "Layer":
        """From a kernel of row × column × input × output, 1, 3 or 4 pixels a side."""
        spare = (0, -len(bias) % LANES)
        kernel = np.pad(kernel, ((0, 0), (0, 0), (0, 0), spare))
        groups = kernel.reshape(len(kernel), -1, kernel.shape[3] // LANES, LANES)
        return cls(
            np.ascontiguousarray(groups.transpose(2, 0, 1, 3), np.float32),
            np.pad(bias, spare).astype(np.float32),
        )


@jit
def convolve(x: Floats, kernel: Floats, bias: Floats, stride: int, floor: float) -> Floats:
    """maximum(x ⋆ kernel + bias, floor), four pixels at a time.

    `x` and the result are C-contiguous float32, height × width × channels, in a frame of zeros
    one pixel wide.
    """
    groups, size, run, _ = kernel.shape
    _, span, inputs = x.shape
    height, width, outputs = (len(x) - 2) // stride, (span - 2) // stride, len(bias)
    y = np.zeros((height + 2, width + 2, outputs), np.float32)
    count, inset = height * width, 1 if size == 1 else 0
    reads, writes = np.empty(count + 3, np.int64), np.empty(count + 3, np.int64)
    for pixel in range(count + 3):  # the last pixel is repeated to fill its four
        row, column = divmod(min(pixel, count - 1), width)
        reads[pixel] = ((row * stride + inset) * span + column * stride + inset) * inputs
        writes[pixel] = ((row + 1) * (width + 2) + column + 1) * outputs
    for group in range(groups):
        for pixel in range(0, count, 4):
            a = b = c = d = load(bias, group * LANES)
            for row in range(size):
                for k in range(run):
                    weights = load(kernel, ((group * size + row) * run + k) * LANES)
                    offset = row * span * inputs + k
                    a = add_product(x, reads[pixel] + offset, weights, a)
                    b = add_product(x, reads[pixel + 1] + offset, weights, b)
                    c = add_product(x, reads[pixel + 2] + offset, weights, c)
                    d = add_product(x, reads[pixel + 3] + offset, weights, d)
            store(y, writes[pixel] + group * LANES, a, floor)
            store(y, writes[pixel + 1] + group * LANES, b, floor)
            store(y, writes[pixel + 2] + group * LANES, c, floor)
            store(y, writes[pixel + 3] + group * LANES, d, floor)
    return y


@jit
def add_doubled(fine: Floats, coarse: Floats) -> None:
    """Add each pixel of `coarse` to the four of `fine` that it covers. Both are framed."""
    for row in range(1, len(fine) - 1):
        for column in range(1, fine.shape[1] - 1):
            target, source = fine[row, column], coarse[(row + 1) // 2, (column + 1) // 2]
            for channel in range(len(target)):
                target[channel] += source[channel]
