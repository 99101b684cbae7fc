"""Calling a function on many items in other processes.

They are plain subprocesses, since `multiprocessing` would run a script again that has no `__main__` guard, and refuses
to start from a daemon such as a data loader's worker.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

# The first statement keeps the worker from importing anything from the working directory.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_MOST_BYTES_AT_ONCE = 40_000_000


def map_in_processes(
    function: Callable[[Item], T], items: Sequence[Item], sizes: Sequence[int], count: int
) -> Generator[T, None, None]:
    """`map(function, items)`, on `count` workers. They run only so far ahead, by `sizes`, so memory stays bounded.

    An item on which a worker fails is done in this process, where any exception is raised as usual.
    """
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def call(item: Item) -> T:
        worker = idle.get()
        try:
            return worker.call(function, item)
        finally:
            idle.put(worker)

    pending: deque[tuple[Item, int, Future[T]]] = deque()
    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(count))
        for _ in range(count):
            worker = _Worker()
            stack.callback(worker.stop)
            idle.put(worker)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)

        waiting, in_hand = deque(zip(items, sizes, strict=True)), 0
        while waiting or pending:
            while waiting and (not pending or in_hand + waiting[0][1] <= _MOST_BYTES_AT_ONCE):
                item, size = waiting.popleft()
                pending.append((item, size, threads.submit(call, item)))
                in_hand += size
            item, size, future = pending.popleft()
            in_hand -= size
            yield function(item) if future.exception() else future.result()


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        if sys.executable and not getattr(sys, "frozen", False):  # a frozen application would only start itself again
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | _ONE_THREAD,
                )

    def call(self, function: Callable[[Item], T], item: Item) -> T:
        process = self._process
        if not (process and process.stdin and process.stdout):
            raise ChildProcessError("The worker did not start.")
        try:
            pickle.dump((function, item), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except Exception:
            self.stop()  # what is left in its pipe must not be taken for the next result
            raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # leaving the block closes the pipes, and waits
                process.kill()


def serve() -> None:
    """A worker's loop. It ends when its parent does."""
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no result
    while True:
        function, item = pickle.load(sys.stdin.buffer)
        pickle.dump(function(item), results)
        results.flush()
