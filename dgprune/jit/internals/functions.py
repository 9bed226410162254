"""What numba makes of the functions that `jit.compiling` has marked."""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, typeof_impl

from dgprune.jit.internals import references  # noqa: F401 (it registers its types with numba)
from dgprune.jit.internals.keeping import CodeCache
from dgprune.jit.internals.pipeline import KernelCompiler, StepCompiler

# Kernels allocate nothing, so reference counting would be pure overhead.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        small = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, small, small, small])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, small(0), small(3), small(1)])

    return numba.types.void(array, index), generate


@intrinsic  # type: ignore[untyped-decorator]
def _either(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    kind = typing_context.unify_types(if_true, if_false)
    return kind(numba.types.boolean, kind, kind), generate


# The compiled form of each of `compiling`'s primitives.
_PRIMITIVES = {
    "unsigned": np.uint32,
    "index": np.uint64,
    "log": math.log,
    "exp": math.exp,
    "trailing_zeros": numbers.trailing_zeros,
    "prefetch": _prefetch,
    "either": _either,
}
_type_of_other_function = typeof_impl.dispatch(FunctionType)


@cache
def _step(function: Any) -> Any:
    plain, is_inlined = getattr(function, "__wrapped__", function), function.dgprune_step == "inlined"
    return numba.njit(no_cpython_wrapper=True, pipeline_class=StepCompiler, forceinline=is_inlined, **_OPTIONS)(plain)


@typeof_impl.register(FunctionType)  # type: ignore[untyped-decorator]
def _type_of_function(function: Any, context: Any) -> Any:
    """numba asks this of each function that a kernel names."""
    if hasattr(function, "dgprune_step"):
        return numba.typeof(_step(function))
    if hasattr(function, "dgprune_primitive"):
        return cpu_target.typing_context.resolve_value_type(_PRIMITIVES[function.__name__])
    return _type_of_other_function(function, context)


def compiled_kernel(function: Callable[..., Any], on_miss: Callable[[], None], nogil: bool) -> Any:
    """A function that Python calls, whose machine code is kept on disk. `on_miss` is told if it is not there."""
    compiled: Any = numba.njit(pipeline_class=KernelCompiler, nogil=nogil, **_OPTIONS)(function)
    compiled._cache = CodeCache(function, on_miss)
    return compiled
