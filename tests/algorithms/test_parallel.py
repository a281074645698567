from concurrent.futures import Executor, Future, ThreadPoolExecutor

import pytest

from curvekin.algorithms.parallel import get_cpu_count, run_tasks


class FirstTaskExecutor(Executor):
    """An executor that completes the first task and leaves the rest pending."""

    def __init__(self):
        self.futures = []

    def submit(self, function, *arguments):
        self.futures.append(Future())
        if len(self.futures) == 1:
            self.futures[0].set_result(function(*arguments))
        return self.futures[-1]


def test_results_are_in_task_order():
    with ThreadPoolExecutor(4) as pool:
        results = list(run_tasks(pool, pow, ((n, 2) for n in range(500))))
    assert results == [n * n for n in range(500)]


def test_queue_is_bounded_and_closing_cancels_tasks():
    executor = FirstTaskExecutor()
    results = run_tasks(executor, abs, ((-n,) for n in range(1, 100_000)))
    assert next(results) == 1
    results.close()
    assert get_cpu_count() < len(executor.futures) <= 2 * get_cpu_count() + 1
    assert all(future.cancelled() for future in executor.futures[1:])


def test_task_exception_propagates():
    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        list(run_tasks(pool, divmod, [(1, 1), (1, 0)]))
