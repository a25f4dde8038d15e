"""What a loader's worker process does.

It answers each request, (epoch, index), with (epoch, outcome, payload), in order. For an iterable
dataset the index means nothing, and a new epoch starts the stream again.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import wick
from wick.utils.data._fetch import Fetcher
from wick.utils.data.dataset import IterableDataset

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

BATCH, EXHAUSTED, FAILED = range(3)


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Which of a loader's workers this process is, or None if it is none."""
    return _info


def _portable(error: Exception) -> Exception:
    """`error` with its traceback as a note, or a stand-in if it would not survive the pipe."""
    trace = "".join(traceback.format_exception(error)).rstrip()
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    vars(error).setdefault("__notes__", []).append(f"In a DataLoader worker:\n{trace}")
    return error


def _listen(requests: Connection, inbox: queue.SimpleQueue[Any]) -> None:
    """Reads ahead, so that the loader never blocks on sending while this blocks on answering."""
    with contextlib.suppress(EOFError, OSError):
        while True:
            inbox.put(requests.recv())
    inbox.put(None)


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def _start(info: WorkerInfo, initialise: Callable[[int], None] | None) -> None:
    global _info
    _info = info
    wick.set_num_threads(1)
    wick.manual_seed(info.seed)
    random.seed(info.seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(info.seed % 2**32)
    if initialise:
        initialise(info.id)


def serve(
    pipe: Connection,
    fetcher: Fetcher,
    identity: tuple[int, int, int],
    initialise: Callable[[int], None] | None,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the loader's process to handle
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    threading.Thread(target=_listen, args=(pipe, inbox), daemon=True).start()
    stream: Iterator[Any] = iter(())
    stream_epoch, is_started = None, False
    for epoch, index in iter(inbox.get, None):
        try:
            if not is_started:
                _start(WorkerInfo(*identity, fetcher.dataset), initialise)
                is_started = True
            if not isinstance(fetcher.dataset, IterableDataset):
                answer = (BATCH, fetcher.at(index))
            else:
                if epoch != stream_epoch:
                    stream, stream_epoch = fetcher.stream(), epoch
                answer = next(((BATCH, batch) for batch in stream), (EXHAUSTED, None))
            message = pickle.dumps((epoch, *answer), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            message = pickle.dumps((epoch, FAILED, _portable(error)))
        with contextlib.suppress(OSError):  # the loader has gone
            pipe.send_bytes(message)
