"""Explicit SIMD for Numba, whose auto-vectoriser won't keep a tile of sums in registers.

A `Registers` value is a few vectors of LANES floats. Arithmetic is element-wise, and a single vector or a scalar
is repeated to match. Arrays are addressed as flat memory, in whole vectors, without bounds checks.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_P = ParamSpec("_P")
_R = TypeVar("_R")

_features = numba.config.CPU_FEATURES
LANES = 16 if "+avx512f" in (binding.get_host_cpu_features().flatten() if _features is None else _features) else 8
ONE = (0,)  # positions of a single vector
_FLOAT = ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, LANES)
_INDEX = ir.IntType(32)
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}  # no kernel allocates


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile on first use, and keep the machine code on disk."""
    compiled: Callable[_P, _R] = numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    return compiled


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A part of kernels, never called from Python."""
    compiled: Callable[_P, _R] = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return compiled


class Registers(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Registers({count})")


@register_model(Registers)
class _RegistersModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Registers) -> None:
        super().__init__(manager, kind, ir.ArrayType(_VECTOR, kind.count))


class _Emitter:
    """Writes the LLVM instructions of one intrinsic call. Arguments are referred to by position."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, arguments

    def repeat(self, scalar: Any) -> Any:
        first = self.builder.insert_element(_VECTOR(ir.Undefined), scalar, _INDEX(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    def vectors(self, argument: int, count: int = 1) -> list[Any]:
        kind, value = self.kinds[argument], self.values[argument]
        if isinstance(kind, Registers):
            vectors = list(cgutils.unpack_tuple(self.builder, value, kind.count))
        else:
            vectors = [self.repeat(self.context.cast(self.builder, value, kind, types.float32))]
        return vectors * count if len(vectors) == 1 else vectors

    def addresses(self, element: Any) -> list[Any]:
        """For the first three arguments: an array, positions in it, and an offset to them all."""
        array = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])
        start = self.builder.bitcast(array.data, element.as_pointer())
        offset = self.context.cast(self.builder, self.values[2], self.kinds[2], types.intp)
        positions = cgutils.unpack_tuple(self.builder, self.values[1])
        return [self.builder.gep(self.builder.gep(start, [position]), [offset]) for position in positions]

    def add(self, a: Any, b: Any) -> Any:
        return self.builder.fadd(a, b, flags=["contract"])

    def multiply(self, a: Any, b: Any) -> Any:
        return self.builder.fmul(a, b, flags=["contract"])

    def sum_lanes(self, vector: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(_FLOAT, [_FLOAT, _VECTOR]), name)
        return self.builder.call(reduce, [_FLOAT(-0.0), vector], fastmath=["reassoc"])


def _lowered(result: Any, arguments: tuple[Any, ...], emit: Callable[[_Emitter], Any]) -> Any:
    def generate(*call: Any) -> Any:
        emitter = _Emitter(*call)
        value = emit(emitter)
        if isinstance(result, Registers):
            return cgutils.pack_array(emitter.builder, value)
        return emitter.context.get_dummy_value() if result is types.none else value

    return result(*arguments), generate


def _elementwise(arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    count = max(kind.count for kind in arguments if isinstance(kind, Registers))

    def each(e: _Emitter) -> list[Any]:
        operands = [e.vectors(index, count) for index in range(len(arguments))]
        return [emit(e, *vectors) for vectors in zip(*operands, strict=True)]

    return _lowered(Registers(count), arguments, each)


def _primitive(definition: Callable[..., Any]) -> Any:
    return intrinsic(definition)


@_primitive
def zeros(_: Any, positions: Any) -> Any:
    """One zero vector for each of `positions`."""
    return _lowered(Registers(len(positions)), (positions,), lambda e: [_VECTOR(None)] * len(positions))


@_primitive
def load(_: Any, array: Any, positions: Any, offset: Any) -> Any:
    def emit(e: _Emitter) -> list[Any]:
        return [e.builder.load(address, align=4) for address in e.addresses(_VECTOR)]

    return _lowered(Registers(len(positions)), (array, positions, offset), emit)


@_primitive
def broadcast(_: Any, array: Any, positions: Any, offset: Any) -> Any:
    """The floats at `positions`, each filling a vector."""

    def emit(e: _Emitter) -> list[Any]:
        return [e.repeat(e.builder.load(address)) for address in e.addresses(_FLOAT)]

    return _lowered(Registers(len(positions)), (array, positions, offset), emit)


@_primitive
def indices_at(_: Any, table: Any, positions: Any, offset: Any) -> Any:
    """Entries of an int64 table, without Numba's test for negative indices."""

    def emit(e: _Emitter) -> Any:
        return cgutils.pack_array(e.builder, [e.builder.load(address) for address in e.addresses(ir.IntType(64))])

    return _lowered(types.UniTuple(types.int64, len(positions)), (table, positions, offset), emit)


@inlined
def index_at(table: Any, offset: int) -> Any:
    return indices_at(table, ONE, offset)[0]


@_primitive
def store(_: Any, array: Any, positions: Any, offset: Any, value: Any) -> Any:
    def emit(e: _Emitter) -> None:
        for address, vector in zip(e.addresses(_VECTOR), e.vectors(3, len(positions)), strict=True):
            e.builder.store(vector, address, align=4)

    return _lowered(types.none, (array, positions, offset, value), emit)


@_primitive
def prefetch(_: Any, array: Any, positions: Any, offset: Any) -> Any:
    """Start moving vectors into the L2 cache. Addresses past the array's end are harmless."""

    def emit(e: _Emitter) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        hint = cgutils.get_or_insert_function(e.builder.module, kind, "llvm.prefetch.p0")
        for address in e.addresses(_VECTOR):
            e.builder.call(hint, [e.builder.bitcast(address, cgutils.voidptr_t), _INDEX(0), _INDEX(2), _INDEX(1)])

    return _lowered(types.none, (array, positions, offset), emit)


@_primitive
def add_lane_sums(_: Any, array: Any, positions: Any, offset: Any, value: Any) -> Any:
    """Add each vector's sum to the float at its position. A repeated position counts once."""

    def emit(e: _Emitter) -> None:
        addresses = e.addresses(_FLOAT)
        sums = [e.add(e.builder.load(at), e.sum_lanes(v)) for at, v in zip(addresses, e.vectors(3), strict=True)]
        for address, value in zip(addresses, sums, strict=True):
            e.builder.store(value, address)

    return _lowered(types.none, (array, positions, offset, value), emit)


@_primitive
def total(_: Any, value: Any) -> Any:
    """The sum of one vector's lanes."""
    return _lowered(types.float32, (value,), lambda e: e.sum_lanes(*e.vectors(0)))


@_primitive
def add_products(_: Any, start: Any, a: Any, b: Any) -> Any:
    """`start` plus the products of the vectors of `a` and `b`, lane by lane."""

    def emit(e: _Emitter) -> list[Any]:
        products = list(map(e.multiply, e.vectors(1), e.vectors(2)))
        return [functools.reduce(e.add, products, e.vectors(0)[0])]

    return _lowered(Registers(1), (start, a, b), emit)


@_primitive
def outer(_: Any, a: Any, b: Any) -> Any:
    """Every vector of `a` times every vector of `b`, with `b` varying fastest."""

    def emit(e: _Emitter) -> list[Any]:
        return [e.multiply(x, y) for x in e.vectors(0) for y in e.vectors(1)]

    return _lowered(Registers(a.count * b.count), (a, b), emit)


@_primitive
def outer_sum(_: Any, a: Any, b: Any) -> Any:
    """The positions that go with `outer`."""

    def emit(e: _Emitter) -> Any:
        rows, columns = (cgutils.unpack_tuple(e.builder, value) for value in e.values)
        return cgutils.pack_array(e.builder, [e.builder.add(row, column) for row in rows for column in columns])

    return _lowered(types.UniTuple(types.intp, len(a) * len(b)), (a, b), emit)


@_primitive
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _elementwise(
        (a, b, then, otherwise), lambda e, a, b, x, y: e.builder.select(e.builder.fcmp_ordered("<", a, b), x, y)
    )


def _overload_arithmetic(operators: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    @_primitive
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _elementwise((a, b), emit)

    def select(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if isinstance(a, Registers) or isinstance(b, Registers) else None

    for symbol in operators:
        overload(symbol, strict=False)(select)


_overload_arithmetic((operator.add, operator.iadd), _Emitter.add)
_overload_arithmetic((operator.mul, operator.imul), _Emitter.multiply)
_overload_arithmetic((operator.sub, operator.isub), lambda e, a, b: e.builder.fsub(a, b, flags=["contract"]))
