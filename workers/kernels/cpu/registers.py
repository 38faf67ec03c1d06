"""A Numba type for explicit SIMD, since the auto-vectoriser won't keep a tile of sums in registers.

A `Registers` value is a few vectors of LANES floats. Arithmetic is element-wise, and a single vector or a scalar
is repeated to match.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_chosen_features = numba.config.CPU_FEATURES
CPU_FEATURES: str = binding.get_host_cpu_features().flatten() if _chosen_features is None else _chosen_features
LANES = 16 if "+avx512f" in CPU_FEATURES else 8
FLOAT = ir.FloatType()
VECTOR = ir.VectorType(FLOAT, LANES)
INDEX = ir.IntType(32)


class Registers(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Registers({count})")


@register_model(Registers)
class _RegistersModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Registers) -> None:
        super().__init__(manager, kind, ir.ArrayType(VECTOR, kind.count))


class Emitter:
    """Writes the LLVM instructions of one intrinsic call. Arguments are referred to by position."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, arguments

    def repeat(self, scalar: Any) -> Any:
        first = self.builder.insert_element(VECTOR(ir.Undefined), scalar, INDEX(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(INDEX, LANES)(None))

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

    def every_other(self, a: Any, b: Any, first: int) -> Any:
        """Half the lanes of `a`, then those of `b`."""
        return self.builder.shuffle_vector(a, b, ir.VectorType(INDEX, LANES)(list(range(first, 2 * LANES, 2))))

    def sum_lanes(self, vector: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(FLOAT, [FLOAT, VECTOR]), name)
        return self.builder.call(reduce, [FLOAT(-0.0), vector], fastmath=["reassoc"])


def lowered(result: Any, arguments: tuple[Any, ...], emit: Callable[[Emitter], Any]) -> Any:
    def generate(*call: Any) -> Any:
        emitter = Emitter(*call)
        value = emit(emitter)
        if isinstance(result, Registers):
            return cgutils.pack_array(emitter.builder, value)
        return emitter.context.get_dummy_value() if result is types.none else value

    return result(*arguments), generate


def lane_by_lane(arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    count = max(kind.count for kind in arguments if isinstance(kind, Registers))

    def each(e: Emitter) -> list[Any]:
        operands = [e.vectors(index, count) for index in range(len(arguments))]
        return [emit(e, *vectors) for vectors in zip(*operands, strict=True)]

    return lowered(Registers(count), arguments, each)


def primitive(definition: Callable[..., Any]) -> Any:
    return intrinsic(definition)


def _overload_arithmetic(operators: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    @primitive
    def apply(_: Any, a: Any, b: Any) -> Any:
        return lane_by_lane((a, b), emit)

    def select(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if isinstance(a, Registers) or isinstance(b, Registers) else None

    for symbol in operators:
        overload(symbol, strict=False)(select)


_overload_arithmetic((operator.add, operator.iadd), Emitter.add)
_overload_arithmetic((operator.mul, operator.imul), Emitter.multiply)
_overload_arithmetic((operator.sub, operator.isub), lambda e, a, b: e.builder.fsub(a, b, flags=["contract"]))
