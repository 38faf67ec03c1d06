"""What kernels do with `Registers`. Arrays are addressed as flat memory, in whole vectors, without bounds checks."""

import functools
from itertools import zip_longest
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compiling import inlined
from .registers import FLOAT, INDEX, LANES, VECTOR, Emitter, Registers, lane_by_lane, lowered, primitive

ONE = (0,)  # positions of a single vector
_HALVINGS = LANES.bit_length() - 1


@primitive
def zeros(_: Any, positions: Any) -> Any:
    """One zero vector for each of `positions`."""
    return lowered(Registers(len(positions)), (positions,), lambda e: [VECTOR(None)] * len(positions))


@primitive
def load(_: Any, array: Any, positions: Any, offset: Any) -> Any:
    def emit(e: Emitter) -> list[Any]:
        return [e.builder.load(address, align=4) for address in e.addresses(VECTOR)]

    return lowered(Registers(len(positions)), (array, positions, offset), emit)


@primitive
def broadcast(_: Any, array: Any, positions: Any, offset: Any) -> Any:
    """The floats at `positions`, each filling a vector."""

    def emit(e: Emitter) -> list[Any]:
        return [e.repeat(e.builder.load(address)) for address in e.addresses(FLOAT)]

    return lowered(Registers(len(positions)), (array, positions, offset), emit)


@primitive
def indices_at(_: Any, table: Any, positions: Any, offset: Any) -> Any:
    """Entries of an int64 table, without Numba's test for negative indices."""

    def emit(e: Emitter) -> Any:
        return cgutils.pack_array(e.builder, [e.builder.load(address) for address in e.addresses(ir.IntType(64))])

    return lowered(types.UniTuple(types.int64, len(positions)), (table, positions, offset), emit)


@inlined
def index_at(table: Any, offset: int) -> Any:
    return indices_at(table, ONE, offset)[0]


@primitive
def store(_: Any, array: Any, positions: Any, offset: Any, value: Any) -> Any:
    def emit(e: Emitter) -> None:
        for address, vector in zip(e.addresses(VECTOR), e.vectors(3, len(positions)), strict=True):
            e.builder.store(vector, address, align=4)

    return lowered(types.none, (array, positions, offset, value), emit)


@primitive
def prefetch(_: Any, array: Any, positions: Any, offset: Any) -> Any:
    """Start moving vectors into the L2 cache. Addresses past the array's end are harmless."""

    def emit(e: Emitter) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        hint = cgutils.get_or_insert_function(e.builder.module, kind, "llvm.prefetch.p0")
        for address in e.addresses(VECTOR):
            e.builder.call(hint, [e.builder.bitcast(address, cgutils.voidptr_t), INDEX(0), INDEX(2), INDEX(1)])

    return lowered(types.none, (array, positions, offset), emit)


@primitive
def add_lane_sums(_: Any, array: Any, positions: Any, offset: Any, value: Any) -> Any:
    """Add each vector's sum to the float at its position. A repeated position counts once."""

    def emit(e: Emitter) -> None:
        addresses = e.addresses(FLOAT)
        sums = [e.add(e.builder.load(at), e.sum_lanes(v)) for at, v in zip(addresses, e.vectors(3), strict=True)]
        for address, value in zip(addresses, sums, strict=True):
            e.builder.store(value, address)

    return lowered(types.none, (array, positions, offset, value), emit)


@primitive
def lane_sums(_: Any, value: Any) -> Any:
    """The sum of each vector, in consecutive lanes. Folding them in pairs takes far fewer steps than one by one."""

    def emit(e: Emitter) -> list[Any]:
        vectors = e.vectors(0)
        for _ in range(_HALVINGS):
            pairs = zip_longest(vectors[::2], vectors[1::2], fillvalue=VECTOR(None))
            vectors = [e.add(e.every_other(a, b, 0), e.every_other(a, b, 1)) for a, b in pairs]
        return vectors

    return lowered(Registers(-(-value.count // LANES)), (value,), emit)


@primitive
def transposed(_: Any, square: Any) -> Any:
    """LANES vectors, with vectors and lanes exchanged."""

    def emit(e: Emitter) -> list[Any]:
        vectors = e.vectors(0)
        for _ in range(_HALVINGS):
            pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
            vectors = [e.every_other(a, b, first) for first in (0, 1) for a, b in pairs]
        return vectors

    return lowered(square, (square,), emit)


@primitive
def total(_: Any, value: Any) -> Any:
    """The sum of one vector's lanes."""
    return lowered(types.float32, (value,), lambda e: e.sum_lanes(*e.vectors(0)))


@primitive
def add_products(_: Any, start: Any, a: Any, b: Any) -> Any:
    """`start` plus the products of the vectors of `a` and `b`, lane by lane."""

    def emit(e: Emitter) -> list[Any]:
        products = list(map(e.multiply, e.vectors(1), e.vectors(2)))
        return [functools.reduce(e.add, products, e.vectors(0)[0])]

    return lowered(Registers(1), (start, a, b), emit)


@primitive
def outer(_: Any, a: Any, b: Any) -> Any:
    """Every vector of `a` times every vector of `b`, with `b` varying fastest."""

    def emit(e: Emitter) -> list[Any]:
        return [e.multiply(x, y) for x in e.vectors(0) for y in e.vectors(1)]

    return lowered(Registers(a.count * b.count), (a, b), emit)


@primitive
def outer_sum(_: Any, a: Any, b: Any) -> Any:
    """The positions that go with `outer`."""

    def emit(e: Emitter) -> Any:
        rows, columns = (cgutils.unpack_tuple(e.builder, value) for value in e.values)
        return cgutils.pack_array(e.builder, [e.builder.add(row, column) for row in rows for column in columns])

    return lowered(types.UniTuple(types.intp, len(a) * len(b)), (a, b), emit)


@primitive
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return lane_by_lane(
        (a, b, then, otherwise), lambda e, a, b, x, y: e.builder.select(e.builder.fcmp_ordered("<", a, b), x, y)
    )
