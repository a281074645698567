"""A thread-safe context manager that limits BLAS to one thread.

The matrices in this package are small. On a loaded machine, synchronizing BLAS threads makes a fit
up to twenty times slower.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped, unused-ignore]

# The limit is process-wide, so it is reference counted.
_lock, _limit_stack, _caller_count = Lock(), ExitStack(), 0
_get_threadpool_controller = cache(ThreadpoolController)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread until the last concurrent caller exits."""
    global _caller_count
    with _lock:
        if not _caller_count:
            _limit_stack.enter_context(
                _get_threadpool_controller().limit(limits=1, user_api="blas")
            )
        _caller_count += 1
    try:
        yield
    finally:
        with _lock:
            _caller_count -= 1
            if not _caller_count:
                _limit_stack.close()
