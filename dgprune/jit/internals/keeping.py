"""Compiled code on disk.

numba's own cache fails on a damaged file, notices changes only in a caller's own source file, and numbers a
function's signatures through an index that two processes can write at once. Here each signature has one file,
named for everything that its code depends on.
"""

import hashlib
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
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from dgprune.jit.folder import code_file

_CHECKSUM_BYTES = 4


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


class CodeCache(NullCache):  # type: ignore[misc]
    """One kernel's files, as numba asks for them. A file that cannot be read or written only costs a compilation."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        self._function, self._on_miss = function, on_miss

    def _file(self, signature: Any, codegen: Any) -> Path:
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        key = repr((signature, tools, codegen.magic_tuple()))  # the last names the processor
        return code_file(self._function, hashlib.sha256(key.encode()).hexdigest()[:32])

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None if it has to be compiled."""
        with suppress(OSError):
            content = self._file(signature, context.codegen()).read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if code and _checksum(code) == checksum:
                compiled_for, parts = pickle.loads(code)
                if compiled_for == signature:
                    return CompileResult._rebuild(context, *parts)
        self._on_miss()
        return None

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
