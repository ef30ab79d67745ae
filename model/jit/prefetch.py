"""Asking for memory before it is needed, so that a kernel waits for many places at once."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(32)
_READ, _KEEP_NEAR, _DATA = _WORD(0), _WORD(3), _WORD(1)


def _prefetch(typer: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _READ, _KEEP_NEAR, _DATA])

    return types.void(array, types.intp), emit


# `prefetch(array, position)`, for a position in the flattened array. One outside it does no harm.
prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
