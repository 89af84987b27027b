"""Using every core without changing anything for the rest of the process."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()
_limit_lock = threading.Lock()
_limits = 0
_original_counts: list[int] = []


@cache
def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _blas_pools() -> Any:
    import scipy.linalg  # noqa: F401  The controller only sees libraries already loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """One BLAS thread while any fit runs: Ravine's own threads use the cores better."""
    global _limits
    with _limit_lock:
        if not _limits:
            # All are read before any is set, since libraries may share one OpenMP setting.
            _original_counts[:] = [pool.get_num_threads() for pool in _blas_pools()]
            for pool in _blas_pools():
                pool.set_num_threads(1)
        _limits += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limits -= 1
            if not _limits:
                for pool, count in zip(_blas_pools(), _original_counts, strict=True):
                    pool.set_num_threads(count)


def as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    """Call a function on a thread that is one of many, so that it starts no more."""
    was_busy, _this_thread.busy = getattr(_this_thread, "busy", False), True
    try:
        with single_threaded_blas():
            return function(item)
    finally:
        _this_thread.busy = was_busy


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(core_count(), thread_name_prefix="ravine")


def free_cores() -> int:
    """How many threads `thread_map` would use from here."""
    return 1 if getattr(_this_thread, "busy", False) else core_count()


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map over short jobs that release the GIL, such as row blocks. Serial inside another map."""
    if len(items) < 2 or free_cores() == 1:
        return [function(item) for item in items]
    waiting, results = deque(enumerate(items)), {}

    def work(_: None) -> None:
        try:
            for number, item in _drained(waiting):
                results[number] = function(item)
        finally:
            waiting.clear()  # After an error or an interrupt, the others take no more.

    # The caller works too: waking a thread can take as long as a short job does.
    n_others, pool = min(len(items), core_count()) - 1, _pool(os.getpid())
    others = [pool.submit(as_worker, work, None) for _ in range(n_others)]
    as_worker(work, None)
    for other in others:
        if not other.cancel():
            other.result()
    return [results[number] for number in range(len(items))]


def _drained(queue: deque[Item]) -> Iterator[Item]:
    with suppress(IndexError):
        while True:
            yield queue.popleft()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over whole fits: on threads, or on the backend set by `joblib.parallel_config`.

    For a cluster, `function` and the items must pickle.
    """
    jobs = list(items)
    if "joblib" in sys.modules and free_cores() > 1:
        from joblib import Parallel, delayed
        from joblib.parallel import ThreadingBackend, get_active_backend

        if not isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):
            return list(Parallel(n_jobs=-1)(delayed(as_worker)(function, job) for job in jobs))
    return thread_map(function, jobs)
