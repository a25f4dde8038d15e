"""A loader's worker processes, from the loader's side."""

from __future__ import annotations

import contextlib
import itertools
import multiprocessing
import os
import signal
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import wait
from typing import Any

from wick.utils.data._fetch import Fetcher
from wick.utils.data._worker import EXHAUSTED, FAILED, serve

_PATIENCE = 0.5  # seconds for a worker to finish by itself before it is killed


def _stop(owner: int, processes: list[Any], pipes: list[Any]) -> None:
    if os.getpid() != owner:  # a forked child has a copy of the pool, but not its processes
        return
    for pipe in pipes:
        with contextlib.suppress(OSError):
            pipe.send(None)
        pipe.close()
    for process in processes:
        process.join(_PATIENCE)
        process.kill()
        process.join()


class Pool:
    """Processes that end when it is closed or collected, or when the interpreter exits."""

    def __init__(
        self,
        fetcher: Fetcher,
        count: int,
        seed: int,
        initialise: Callable[[int], None] | None,
        context: Any,
    ) -> None:
        if context is None or isinstance(context, str):
            context = multiprocessing.get_context(context)
        self.processes: list[Any] = []
        self.pipes: list[Any] = []
        self.epoch = 0
        self.close = weakref.finalize(self, _stop, os.getpid(), self.processes, self.pipes)
        for number in range(count):
            ours, theirs = context.Pipe()
            arguments = (theirs, fetcher, (number, count, seed + number), initialise)
            process = context.Process(target=serve, args=arguments, daemon=True)
            process.start()
            theirs.close()
            self.processes.append(process)
            self.pipes.append(ours)

    def _death_of(self, worker: int) -> RuntimeError:
        process = self.processes[worker]
        self.close()
        code = process.exitcode
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
        return RuntimeError(
            f"DataLoader worker {worker} (pid {process.pid}) {how}; with num_workers=0 the cause "
            "shows in this process"
        )

    def request(self, worker: int, index: Any) -> None:
        with contextlib.suppress(OSError):  # receiving says what became of it
            self.pipes[worker].send((self.epoch, index))

    def receive(self, worker: int, timeout: float) -> tuple[int, Any]:
        """The worker's next answer in this epoch. Those to an abandoned one are dropped."""
        pipe = self.pipes[worker]
        while True:
            ready = wait([pipe, self.processes[worker].sentinel], timeout or None)
            if not ready:
                self.close()
                raise RuntimeError(f"DataLoader timed out after {timeout} seconds")
            try:
                if pipe not in ready:
                    raise EOFError
                epoch, outcome, payload = pipe.recv()
            except (EOFError, OSError):
                raise self._death_of(worker) from None
            except BaseException:  # half a message may be left in the pipe
                self.close()
                raise
            if epoch == self.epoch:
                return outcome, payload


class Epoch(Iterator[Any]):
    """One pass over the data. Workers take turns, so batches come in a fixed order."""

    def __init__(
        self, pool: Pool, indices: Iterable[Any], prefetch: int, timeout: float, closes_pool: bool
    ) -> None:
        pool.epoch += 1
        self._pool, self._number, self._indices = pool, pool.epoch, iter(indices)
        self._timeout, self._closes_pool = timeout, closes_pool
        self._awaited: deque[int] = deque()
        for worker in list(range(len(pool.processes))) * prefetch:
            self._request_from(worker)

    def _request_from(self, worker: int) -> None:
        for index in itertools.islice(self._indices, 1):
            self._pool.request(worker, index)
            self._awaited.append(worker)

    def __next__(self) -> Any:
        if self._awaited and (self._pool.epoch != self._number or not self._pool.close.alive):
            raise RuntimeError("this pass over the DataLoader lost its workers; start a new one")
        while self._awaited:
            outcome, payload = self._pool.receive(self._awaited[0], self._timeout)
            worker = self._awaited.popleft()
            if outcome == EXHAUSTED:
                continue
            self._request_from(worker)
            if outcome == FAILED:
                raise payload
            return payload
        if self._closes_pool:
            self._pool.close()
        raise StopIteration
