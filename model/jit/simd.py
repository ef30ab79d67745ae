"""A value of 32 floats for Numba kernels, which LLVM keeps in the vector registers of any CPU.

Numba's own loops over short rows go through memory at every step; these sum a row in registers.
Nothing is bounds-checked: arrays are C-contiguous float32, and `column + LANES` is within a row.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

SIMD_WIDTH = 32

_VECTOR = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
_MATRIX = types.Array(types.float32, 2, "C")


class _Simd(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_simd = _Simd()
register_model(_Simd)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@_operation
def splat(typer: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), SIMD_WIDTH)(None))

    return _simd(types.float32), emit


@_operation
def load(typer: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _simd(_MATRIX.copy(readonly=True), types.intp, types.intp), emit


@_operation
def store(typer: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column : column + LANES] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(_MATRIX, types.intp, types.intp, _simd), emit


@_operation
def add(typer: Any, left: Any, right: Any) -> Any:
    return _simd(_simd, _simd), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@_operation
def multiply(typer: Any, left: Any, right: Any) -> Any:
    return _simd(_simd, _simd), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@_operation
def multiply_add(typer: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _simd(_simd, _simd, _simd), emit


@_operation
def maximum(typer: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _simd(_simd, _simd), emit


@_operation
def total(typer: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, half = arguments[0], SIMD_WIDTH // 2
        while half:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            sums = builder.fadd(*[builder.shuffle_vector(sums, sums, pick) for pick in picks])
            half //= 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_simd), emit
