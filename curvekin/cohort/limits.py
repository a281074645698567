"""Table size limits, and a hook through which a server enforces memory quotas.

Each memory-intensive step calls `reserve_memory` with its estimated peak before allocating.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from curvekin.cohort.diagnostics import reading as diagnostics
from curvekin.cohort.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000

# Peak bytes per unit of input size, validated by `python -m benchmarks.memory_estimates`
MEMORY_PER_FILE_BYTE = 12
MEMORY_PER_CELL = 40
MEMORY_PER_WORKBOOK_CELL = 150
MEMORY_PER_GRID_CELL = 40
MEMORY_PER_IMPUTED_CELL = 300
MEMORY_PER_PAIR = 32
MEMORY_PER_CONSENSUS_PAIR = 180
MEMORY_PER_STORED_BYTE = 3

_memory_guard: ContextVar[Callable[[float], None] | None] = ContextVar("memory guard", default=None)


class QuotaError(Exception):
    """Raised by a memory guard. It is unrelated to the data, so must not reject a file."""


def reserve_memory(byte_count: float) -> None:
    """Pass `byte_count` to the active memory guard, if any, which may raise `QuotaError`."""
    if guard := _memory_guard.get():
        guard(byte_count)


@contextmanager
def use_memory_guard(guard: Callable[[float], None]) -> Iterator[None]:
    """Install `guard` as the memory guard of the current context."""
    with _memory_guard.set(guard):
        yield


def check_table_size(row_count: int, column_count: int) -> None:
    """Check a table's shape against the limits and reserve its memory, before allocation.

    The limits comfortably admit one day of 1 Hz observations for 100 subjects.
    """
    if row_count > MAX_ROWS:
        raise InputError(diagnostics.TooManyRows(MAX_ROWS))
    if column_count > MAX_COLUMNS:
        raise InputError(diagnostics.TooManyColumns(MAX_COLUMNS))
    if row_count * column_count > MAX_CELLS:
        raise InputError(diagnostics.TooManyCells(MAX_CELLS))
    reserve_memory(MEMORY_PER_CELL * row_count * column_count)
