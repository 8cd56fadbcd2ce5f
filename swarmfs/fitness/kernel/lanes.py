"""`Lanes`: a numba type for a block of integers side by side, and its operations.

Nothing here knows of neighbours. Each helper emits plain LLVM vector code, and LLVM picks the
machine's own instructions. `+ - * & | << >>` work lane by lane, as do `smaller` and `larger`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable

_features = vars(config)["CPU_FEATURES"]  # set if numba was told what to compile for
if _features is None:
    _features = codegen.get_host_cpu_features()

BLOCK = 32 if "+avx512bw" in _features else 16  # so that four sums of `Lanes` fit in registers
FAR = 2**31 - 1  # the largest value that a lane holds

# Counting references to arrays takes atomic operations, which would outweigh a tile's work. So hot
# loops go in `inner` functions, which count none, and must neither allocate nor return an array.
# Unlike `njit`, `register_jitable` does not compile again for each constant argument.
allocating = extending.register_jitable(error_model="numpy", no_cfunc_wrapper=True)
inner = extending.register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
index: Any = np.uintp  # an unsigned index spares numba its test for negative ones

intrinsic: Any = extending.intrinsic  # its type hints count the first argument, which numba fills
INT32 = ir.IntType(32)
VECTOR = ir.VectorType(INT32, BLOCK)


class Lanes(types.Type):
    """The numba type of `BLOCK` 32-bit integers in vector registers."""


LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _shuffle(builder: Any, a: Any, b: Any, order: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(order))(list(order)))


def _lanewise(name: Any, emit: Callable, result: Any = LANES) -> Any:
    """Define `name` on `Lanes` by the instructions of `emit`. A plain integer fills every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def spread(value: Any, kind: Any) -> Any:
            value = context.cast(builder, value, kind, types.int32)
            vector = builder.insert_element(VECTOR(None), value, INT32(0))
            return _shuffle(builder, vector, vector, [0] * BLOCK)

        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(v if kind == LANES else spread(v, kind) for v, kind in pairs))

    type_callable(name)(lambda _: lambda a, b: result if LANES in (a, b) else None)
    for kinds in ((Lanes, Lanes), (Lanes, types.Integer), (types.Integer, Lanes)):
        lower_builtin(name, *kinds)(lower)
    return name


def _emit_pair_dot(builder: Any, a: Any, b: Any) -> Any:
    """Each lane holds two 16-bit numbers: multiply like with like and add the two products."""
    narrow, wide = ir.VectorType(ir.IntType(16), 2 * BLOCK), ir.VectorType(INT32, 2 * BLOCK)
    products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in (a, b)))
    even, odd = (_shuffle(builder, products, products, range(i, 2 * BLOCK, 2)) for i in (0, 1))
    return builder.add(even, odd)


def _emit_at_most(builder: Any, a: Any, b: Any) -> Any:
    """Give an integer whose bit i tells whether a <= b in lane i."""
    flags = builder.icmp_signed("<=", a, b)
    return builder.zext(builder.bitcast(flags, ir.IntType(BLOCK)), ir.IntType(64))


def _emit_choice(comparison: str) -> Callable:
    return lambda builder, a, b: builder.select(builder.icmp_signed(comparison, a, b), a, b)


def _emit_far_unless(builder: Any, a: Any, flags: Any) -> Any:
    return builder.select(builder.icmp_signed("!=", flags, VECTOR(0)), a, VECTOR(FAR))


for _name in ("add", "sub", "mul", "and_", "or_"):
    _lanewise(getattr(operator, _name), getattr(ir.IRBuilder, _name))
_lanewise(operator.lshift, ir.IRBuilder.shl)
_lanewise(operator.rshift, ir.IRBuilder.ashr)
smaller = _lanewise(lambda a, b: None, _emit_choice("<"))
larger = _lanewise(lambda a, b: None, _emit_choice(">"))
pair_dot = _lanewise(lambda a, b: None, _emit_pair_dot)
far_unless = _lanewise(lambda a, b: None, _emit_far_unless)
at_most = _lanewise(lambda a, b: None, _emit_at_most, types.int64)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, width: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """Read `BLOCK` integers from a flat position of an array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(
            _address(context, builder, array, values[0], values[1], BLOCK), align=1
        )
        return vector if vector.type == VECTOR else builder.sext(vector, VECTOR)

    return LANES(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write `BLOCK` integers at a flat position of an int32 array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], BLOCK), align=1
        )

    return types.void(array, types.intp, LANES), lower


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask the cache for a flat position of an array, ahead of its use."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], 1)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INT32(0), INT32(3), INT32(1)])  # read, keep, data

    return types.void(array, types.intp), lower


@intrinsic
def zeros(_: Any) -> Any:
    """Give `BLOCK` zeros."""
    return LANES(), lambda *_: VECTOR(0)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Give the position of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, b, __, values: b.cttz(values[0], ir.IntType(1)(0))


@intrinsic
def float_bits(_: Any, lanes: Any) -> Any:
    """Convert each lane to float32, and give the bits. Positive numbers keep their order."""
    floats = ir.VectorType(ir.FloatType(), BLOCK)
    return LANES(LANES), lambda _, b, __, values: b.bitcast(b.sitofp(values[0], floats), VECTOR)


@intrinsic
def transpose(_: Any, source: Any, target: Any) -> Any:
    """Copy a flat `BLOCK` x `BLOCK` square, transposed, a quarter at a time."""
    side = BLOCK // 2

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def line(array: Any, row: int, column: int) -> Any:
            return _address(context, builder, source, array, INT32(row * BLOCK + column), side)

        for top, left in ((0, 0), (0, side), (side, 0), (side, side)):
            rows = [builder.load(line(values[0], top + i, left), align=1) for i in range(side)]
            for size in (2**power for power in range(side.bit_length() - 1)):
                # In each square of 2 x 2 parts of this size, swap the two off the diagonal.
                upper = [j + side - size if j & size else j for j in range(side)]
                lower = [j + size for j in upper]
                rows = [
                    _shuffle(builder, rows[i & ~size], rows[i | size], lower if i & size else upper)
                    for i in range(side)
                ]
            for i in range(side):
                builder.store(rows[i], line(values[1], left + i, top), align=1)

    return types.void(source, target), lower


@allocating
def aligned(n_rows: int, n_columns: int) -> np.ndarray:
    """Allocate a matrix of int32 that starts on a cache line."""
    space = np.empty(n_rows * n_columns + 16, np.int32)
    start = (64 - np.int64(space.ctypes.data) % 64) // 4
    return space[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


@allocating
def filled(n_rows: int, n_columns: int, value: int) -> np.ndarray:
    """Allocate likewise, and put `value` everywhere."""
    matrix = aligned(n_rows, n_columns)
    for i in range(n_rows):
        for j in range(n_columns):
            matrix[i, j] = value
    return matrix
