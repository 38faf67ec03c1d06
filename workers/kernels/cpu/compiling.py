"""Numba's decorators as the kernels need them, and the cache of machine code on disk."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core import caching

from .registers import CPU_FEATURES

_P = ParamSpec("_P")
_R = TypeVar("_R")

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}  # no kernel allocates
_BROKEN_CACHE = (OSError, EOFError, pickle.UnpicklingError)


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile on first use, and keep the machine code on disk where that is possible."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # Numba can write neither to the package nor to the user's cache folder
        dispatcher._cache = _Cache(function)
    compiled: Callable[_P, _R] = dispatcher
    return compiled


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A part of kernels, never called from Python."""
    compiled: Callable[_P, _R] = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return compiled


def _fingerprint() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {CPU_FEATURES}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class _FingerprintedFiles(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Numba notices changes to a kernel's own file, but not to what it inlines from others.

    The fingerprint goes in the files' names because Numba writes its index first: after a failed write of the
    code, a fresh index would point at the old code.
    """

    fingerprint = _fingerprint()

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{self.fingerprint}"


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A full disk or a damaged file only costs a compilation."""

    _impl_class = _FingerprintedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(*_BROKEN_CACHE):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(*_BROKEN_CACHE):
            super().save_overload(signature, compiled)
