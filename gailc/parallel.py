"""Running many small jobs on any executor, in order and in bounded memory."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, Generic, TypeVar, cast

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
IN_FLIGHT = 1024  # enough to keep a cluster busy
_thread = threading.local()


class cached_property(Generic[T]):
    """As in functools, whose one lock for all instances makes threads take turns in Python 3.11."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    def __get__(self, instance: Any, owner: type) -> T:
        if instance is None:
            return cast(T, self)
        return cast(T, vars(instance).setdefault(self.function.__name__, self.function(instance)))


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_worker() -> bool:
    return threading.current_thread() is not threading.main_thread()


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread(*, in_workers: bool = False) -> Iterator[None]:
    """For small matrices between transforms: idle BLAS threads spin on the cores that ducc0 needs.

    The limit is the whole process's, so workers leave it to the thread that started them, unless
    `in_workers` is set because that thread may be in another process.
    """
    with nullcontext() if is_worker() and not in_workers else _blas().limit(limits=1):
        yield


def run_all(
    jobs: Iterable[Callable[[], T]], executor: Executor | None = None, in_flight: int = IN_FLIGHT
) -> Generator[T, None, None]:
    """Yield each job's result, in order. By default a thread on each core: the GA frees the GIL.

    At most `in_flight` jobs are held at a time.
    """
    pending: deque[Future[T]] = deque()
    abandoned = threading.Event()
    threads = ThreadPoolExecutor(
        cores(), initializer=setattr, initargs=(_thread, "stop", abandoned)
    )
    with threads:
        pool = threads if executor is None else executor
        try:
            for job in jobs:
                pending.append(pool.submit(job))
                while pending and (len(pending) >= in_flight or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            for future in pending:
                future.cancel()


def check_cancelled() -> None:
    """End a job whose `run_all` was abandoned. Ctrl-C itself reaches only the main thread."""
    if hasattr(_thread, "stop") and _thread.stop.is_set():
        raise CancelledError
