"""Explicit SIMD for kernels: a value of 16 float32 lanes, which LLVM fits to AVX-512, AVX2 or NEON.

Kernels see a matrix as one flat float32 array whose rows are padded to whole lanes (`padded_rows`), and a
row as its offset in that array. Nothing here checks bounds.

A *block* is a tuple of lanes. Its length is known when the kernel compiles, so it lives in registers.
`load`, `splat`, `store` and `fma` take blocks wherever they take lanes: a tuple of offsets loads a block.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_I32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZERO = ir.Constant(_VECTOR, [0.0] * LANES)


def padded_width(dim: int) -> int:
    """`dim` rounded up to whole lanes."""
    return -(-dim // LANES) * LANES


def padded_rows(rows: int, dim: int) -> np.ndarray:
    """Zeros of shape (rows, `padded_width`), each row starting on a cache line."""
    stride = padded_width(dim)
    spare = np.zeros(rows * stride + LANES, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * stride].reshape(rows, stride)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()


class _Emitter:
    """Writes the LLVM instructions of one intrinsic call."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.signature = context, builder, signature

    def address(self, array: Any, at: Any, pointee: Any = _VECTOR) -> Any:
        data = self.context.make_array(self.signature.args[0])(self.context, self.builder, array).data
        return self.builder.bitcast(self.builder.gep(data, [at]), pointee.as_pointer())

    def call(self, name: str, result: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), args)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.call("llvm.fmuladd.v16f32", _VECTOR, a, b, c)

    def shuffle(self, a: Any, b: Any, picks: Iterable[int]) -> Any:
        picks = list(picks)
        return self.builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(picks)), picks))

    def splat(self, scalar: Any) -> Any:
        first = self.builder.insert_element(_ZERO, scalar, _I32(0))
        return self.shuffle(first, first, [0] * LANES)

    def members(self, block: Any) -> list[Any]:
        return cgutils.unpack_tuple(self.builder, block)


def _whole(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(_Emitter(context, builder, signature), *values)
        return context.get_dummy_value() if result is types.none else value

    return result(*arguments), generate


def _each(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic that, given tuples, applies to each member in turn and repeats its other arguments."""
    is_tuple = [isinstance(argument, types.BaseTuple) for argument in arguments]
    if not any(is_tuple):
        return _whole(result, arguments, emit)
    size = len(arguments[is_tuple.index(True)])

    def emit_all(e: _Emitter, *values: Any) -> Any:
        columns = [e.members(v) if many else [v] * size for v, many in zip(values, is_tuple, strict=True)]
        members = [emit(e, *row) for row in zip(*columns, strict=True)]
        return None if result is types.none else cgutils.pack_array(e.builder, members)

    return _whole(result if result is types.none else types.UniTuple(result, size), arguments, emit_all)


@intrinsic
def load(_: Any, array: Any, row: Any, at: Any) -> Any:
    """`array[row + at : row + at + 16]`."""

    def emit(e: _Emitter, array: Any, row: Any, at: Any) -> Any:
        return e.builder.load(e.address(array, e.builder.add(row, at)), align=4)

    return _each(_lanes, (array, types.unliteral(row), types.int64), emit)


@intrinsic
def store(_: Any, array: Any, row: Any, at: Any, value: Any) -> Any:
    """`array[row + at : row + at + 16] = value`. Of a block's members for one row, the last wins."""

    def emit(e: _Emitter, array: Any, row: Any, at: Any, value: Any) -> None:
        e.builder.store(value, e.address(array, e.builder.add(row, at)), align=4)

    return _each(types.none, (array, types.unliteral(row), types.int64, value), emit)


@intrinsic
def prefetch(_: Any, array: Any, row: Any, at: Any) -> Any:
    """Start fetching, for writing, the cache line at `array[row + at]`."""

    def emit(e: _Emitter, array: Any, row: Any, at: Any) -> None:
        target = e.address(array, e.builder.add(row, at), ir.IntType(8))
        e.call("llvm.prefetch.p0", ir.VoidType(), target, _I32(1), _I32(3), _I32(1))

    return _each(types.none, (array, types.unliteral(row), types.int64), emit)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """A float32 in every lane."""
    return _each(_lanes, (scalar if isinstance(scalar, types.BaseTuple) else types.float32,), _Emitter.splat)


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    """Zero lanes: a block as long as the tuple `like`, or else one value."""
    return _each(_lanes, (like,), lambda e, like: _ZERO)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""
    return _each(_lanes, (a, b, c), _Emitter.fma)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _each(_lanes, (a, b), lambda e, a, b: e.builder.fadd(a, b))


@intrinsic
def take(_: Any, array: Any, at: Any, like: Any) -> Any:
    """As many scalars from `array[at:]` as the tuple `like` has members, as a tuple."""

    def emit(e: _Emitter, array: Any, at: Any, _: Any) -> Any:
        kind = e.context.get_data_type(e.signature.args[0].dtype)
        places = [e.address(array, e.builder.add(at, at.type(i)), kind) for i in range(len(like))]
        return cgutils.pack_array(e.builder, [e.builder.load(place) for place in places])

    return _whole(types.UniTuple(array.dtype, len(like)), (array, types.int64, like), emit)


@intrinsic
def combine(_: Any, weights: Any, block: Any, start: Any) -> Any:
    """`start + sum(weights[i] * block[i])` over two blocks."""

    def emit(e: _Emitter, weights: Any, block: Any, total: Any) -> Any:
        for weight, member in zip(e.members(weights), e.members(block), strict=True):
            total = e.fma(weight, member, total)
        return total

    return _whole(_lanes, (weights, block, _lanes), emit)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(e: _Emitter, value: Any) -> Any:
        for width in (8, 4, 2, 1):
            halves = e.shuffle(value, value, range(width)), e.shuffle(value, value, range(width, 2 * width))
            value = e.builder.fadd(*halves)
        return e.builder.extract_element(value, _I32(0))

    return _each(types.float32, (value,), emit)


@intrinsic
def store_totals(_: Any, array: Any, at: Any, block: Any) -> Any:
    """Write the sum of each member of a block of at most 8 to `array[at : at + 8]`, padded with zeros.

    One shuffle tree serves them all, at a third of the cost of a `total` each.
    """

    def emit(e: _Emitter, array: Any, at: Any, block: Any) -> None:
        def fold(a: Any, b: Any, width: int, count: int = 2 * LANES) -> Any:
            low = [i for i in range(count) if i // width % 2 == 0]
            return e.builder.fadd(e.shuffle(a, b, low), e.shuffle(a, b, [i + width for i in low]))

        level = e.members(block)
        level += [_ZERO] * (8 - len(level))
        for width in (8, 4, 2):
            level = [fold(a, b, width) for a, b in zip(level[::2], level[1::2], strict=True)]
        sums = fold(level[0], level[0], 1, LANES)
        e.builder.store(sums, e.address(array, at, sums.type), align=4)

    return _whole(types.none, (array, types.int64, block), emit) if len(block) <= 8 else None


@intrinsic
def accumulate(_: Any, array: Any, row: Any, at: Any, value: Any) -> Any:
    """`array[row + at : row + at + 16] += value`. A row that a block names twice gets both."""

    def emit(e: _Emitter, array: Any, row: Any, at: Any, value: Any) -> None:
        place = e.address(array, e.builder.add(row, at))
        e.builder.store(e.builder.fadd(e.builder.load(place, align=4), value), place, align=4)

    return _each(types.none, (array, types.unliteral(row), types.int64, value), emit)


@intrinsic
def sigmoid(_: Any, value: Any) -> Any:
    """`1 / (1 + exp(-value))` to within 2e-4, with no table or library call."""

    def emit(e: _Emitter, x: Any) -> Any:
        def all_lanes(number: float) -> Any:
            return ir.Constant(_VECTOR, [number] * LANES)

        for comparison, bound in ((">", all_lanes(12.0)), ("<", all_lanes(-12.0))):
            x = e.builder.select(e.builder.fcmp_ordered(comparison, x, bound), bound, x)
        # exp(-x) = exp(-x / 64) ** 64: three terms of the series, then six squarings.
        power = e.fma(e.fma(x, all_lanes(1 / 8192), all_lanes(-1 / 64)), x, all_lanes(1.0))
        for _ in range(6):
            power = e.builder.fmul(power, power)
        return e.builder.fdiv(all_lanes(1.0), e.builder.fadd(power, all_lanes(1.0)))

    return _each(_lanes, (value,), emit)
