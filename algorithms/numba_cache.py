"""A `numba.njit` decorator whose disk cache is invalidated by any change to this package.

numba checks only the kernel's own source file, although helpers and constants from other files are
compiled into it. After an upgrade it would keep running their old machine code.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def compile_kernel(**options: object) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `njit(cache=True, nogil=True, **options)`.

    numba names its cache files after the function's `__qualname__` at decoration time. Appending
    the source digest for that moment keys the cache without changing any numba setting.
    """

    def decorate_function(function: Callable[..., Any]) -> Any:
        name, digest = function.__qualname__, _compute_source_digest()
        function.__qualname__ = f"{name}.{digest}"
        kernel = njit(cache=True, nogil=True, **options)(function)
        function.__qualname__ = kernel.__qualname__ = name
        module_name = Path(function.__code__.co_filename).stem
        for cache_file in Path(kernel.stats.cache_path).glob(f"{module_name}.*.nb[ic]"):
            if digest not in cache_file.name:
                cache_file.unlink(missing_ok=True)
        return kernel

    return decorate_function


@cache
def _compute_source_digest() -> str:
    source_files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, source_files))).hexdigest()[:12]
