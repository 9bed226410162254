"""All that reaches inside numba: its options and cache for compiled code, and calls without its dispatcher.

The rest of the package uses numba through `compiling` alone. With NUMBA_DISABLE_JIT=1, nothing here is called.

numba's own cache fails on a damaged file, notices changes only in a caller's own source file, and numbers a
function's signatures through an index that two processes can write at once. Here each signature has one file,
named for everything that its code depends on.
"""

import hashlib
import os
import pickle
import secrets
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils, event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.cpython.unsafe import numbers
from numba.extending import NativeValue, intrinsic, models, register_model, unbox
from platformdirs import user_cache_path

_CHECKSUM_BYTES = 4
# An array takes nine words at most, and a kernel's arguments hold about a hundred arrays and numbers at most.
_BOX_WORDS = 1024
# Kernels allocate nothing, so reference counting would be pure overhead.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def _folder() -> Path:
    """A folder named for all the compiled sources, since a kernel's code holds that of the steps that it calls."""
    package = Path(__file__).parent.parent
    patterns = ("jit/*.py", "specialists/*.py", "*/kernels/*.py", "experts/methods/*.py")
    sources = b"".join(path.read_bytes() for pattern in patterns for path in sorted(package.glob(pattern)))
    folder = Path(numba.config.CACHE_DIR or user_cache_path("dgprune")) / _checksum(sources).hex()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


_FOLDER = _folder()


def can_keep_code() -> bool:
    """Whether what is compiled now will be there for later runs."""
    return os.access(_FOLDER, os.W_OK)


class _CodeCache(NullCache):  # type: ignore[misc]
    """One kernel's files, as numba asks for them. A file that cannot be read or written only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}".replace(".<locals>", "")

    def _file(self, signature: Any, codegen: Any) -> Path:
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        key = repr((signature, tools, codegen.magic_tuple()))  # the last names the processor
        return _FOLDER / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None if it has to be compiled."""
        try:
            content = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if not code or _checksum(code) != checksum:
            return None
        compiled_for, parts = pickle.loads(code)
        return CompileResult._rebuild(context, *parts) if compiled_for == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Put the file in place in one step, so that another process sees all of it or none."""
        if compiled.library.has_dynamic_globals:  # addresses in this process
            return
        file, code = self._file(signature, compiled.codegen), dumps((signature, compiled._reduce()))
        draft = file.with_name(f"{secrets.token_hex(8)}.partial")
        with suppress(OSError):
            try:
                draft.write_bytes(_checksum(code) + code)
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)


class _NextCompilation(event.Listener):  # type: ignore[misc]
    """Calls `call`, once, when numba next starts to compile a function of this package."""

    call: Callable[[], None] | None = None

    def on_start(self, started: Any) -> None:
        if self.call and started.data["dispatcher"].py_func.__module__.startswith("dgprune"):
            self.call()
            self.call = None

    def on_end(self, ended: Any) -> None:
        pass


NEXT_COMPILATION = _NextCompilation()
event.register("numba:compile", NEXT_COMPILATION)


def compiled_step(function: Callable[..., Any], **options: Any) -> Any:
    """A function that only other compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)


def compiled_and_kept(function: Callable[..., Any], **options: Any) -> Any:
    """A function that Python calls, whose machine code is kept on disk."""
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    compiled._cache = _CodeCache(function)
    return compiled


class _Box(numba.types.CPointer):  # type: ignore[misc]
    """A pointer that Python passes as an integer."""


register_model(_Box)(models.PointerModel)


@unbox(_Box)  # type: ignore[untyped-decorator]
def _unbox(kind: Any, address: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind)))


def _fill(box: Any, contents: Any) -> None:
    box[0] = contents


_compiled_fill = None if numba.config.DISABLE_JIT else compiled_and_kept(_fill)
# Working out the type of a box's contents takes as long as a thousand rounds, so it is done once.
_FOR_BOXES: dict[tuple[Any, bytes], tuple[Any, Any]] = {}


def boxed(step: Any, contents: Any, examples: tuple[Any, ...]) -> tuple[Callable[..., Any], int, object]:
    """`step` without its dispatcher, the address of `contents` in numba's own form, and the memory at that address."""
    assert _compiled_fill is not None
    room, key = np.zeros(_BOX_WORDS, np.int64), (step, compute_fingerprint((contents, examples)))
    if key not in _FOR_BOXES:
        kind = numba.typeof(contents)
        fill = _compiled_fill.compile((_Box(kind), kind))
        _FOR_BOXES[key] = fill, step.compile((_Box(kind), *map(numba.typeof, examples)))
    fill, direct = _FOR_BOXES[key]
    fill(room.ctypes.data, contents)
    return direct, room.ctypes.data, room


@intrinsic  # type: ignore[untyped-decorator]
def box_of(typing_context: Any, contents: Any) -> Any:
    """A box that lasts until the calling kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_data_type(contents))
        context.pack_value(builder, contents, arguments[0], room)
        return room

    return _Box(contents)(contents), generate


@intrinsic  # type: ignore[untyped-decorator]
def first_in(typing_context: Any, box: Any) -> Any:
    """The box of the first item of a boxed tuple, which is at the same address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return _Box(box.dtype[0])(box), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to fetch an element that will soon be read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        small = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, small, small, small])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, small(0), small(3), small(1)])

    return numba.types.void(array, index), generate


trailing_zeros = numbers.trailing_zeros
