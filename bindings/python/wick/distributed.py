"""Collectives between the processes that Open MPI's `mpirun` starts. All are in one group."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any

import wick
from wick import _C, Tensor
from wick.errors import ArgumentError, ShapeError, UnsupportedError, _missing

_BACKENDS = (None, "mpi", "gloo", "nccl")


class ReduceOp(enum.Enum):
    """How `all_reduce` combines elements."""

    SUM, AVG, PRODUCT, MIN, MAX = range(5)


class group:
    """`group.WORLD` names the only group."""

    WORLD = None


class Work:
    """What a collective returns for `async_op=True`. It has completed already."""

    def is_completed(self) -> bool:
        return True

    def wait(self, timeout: object = None) -> bool:
        return True


def _check_group(group: object) -> None:
    if group is not None:
        raise UnsupportedError(f"wick has only the group of all ranks, so pass None, not {group!r}")


def is_available() -> bool:
    """Whether Open MPI is installed."""
    return _C.distributed_is_available()


def is_initialized() -> bool:
    return _C.process_group_is_initialized()


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: object = None,
    world_size: int = -1,
    rank: int = -1,
    *,
    device_id: object = None,
) -> None:
    """Joins the group, unless this process has. Without `mpirun`, that is a group of one.

    Ranks find each other through MPI, and tensors choose their own way, whatever the arguments say.
    `world_size` and `rank` are checked if they are given.
    """
    if (backend and backend.lower()) not in _BACKENDS:
        raise ArgumentError(f"init_process_group: backend is {backend!r}, not one of {_BACKENDS}")
    _C.init_process_group()
    actual_rank, actual_size = get_rank(), get_world_size()
    if world_size not in (-1, actual_size) or rank not in (-1, actual_rank):
        destroy_process_group()
        raise ArgumentError(
            f"init_process_group: got rank={rank} and world_size={world_size}, but this is rank "
            f"{actual_rank} of {actual_size}; start the processes with mpirun, which numbers them"
        )


def destroy_process_group(group: None = None) -> None:
    """Leaves the group, which may be joined again."""
    _check_group(group)
    _C.destroy_process_group()


def get_rank(group: None = None) -> int:
    _check_group(group)
    return _C.get_rank()


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """The rank among those on this machine, which suits as the index of a GPU."""
    if fallback_rank is not None and not is_initialized():
        return fallback_rank
    return _C.get_local_rank()


def get_world_size(group: None = None) -> int:
    _check_group(group)
    return _C.get_world_size()


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: None = None, async_op: bool = False
) -> Work | None:
    """Combines the ranks' tensors in place. All get the same bits."""
    _check_group(group)
    _C.all_reduce(tensor, ReduceOp(op).value)
    return Work() if async_op else None


def broadcast(tensor: Tensor, src: int, group: None = None, async_op: bool = False) -> Work | None:
    """Overwrites `tensor` with that of the rank `src`."""
    _check_group(group)
    _C.broadcast_all((tensor,), src)
    return Work() if async_op else None


def all_gather(
    tensor_list: Sequence[Tensor], tensor: Tensor, group: None = None, async_op: bool = False
) -> Work | None:
    """Fills `tensor_list` with each rank's `tensor`. Their first dimensions may differ."""
    _check_group(group)
    parts = _C.all_gather(tensor)
    sent, places = ([(t.dtype, list(t.shape)) for t in each] for each in (parts, tensor_list))
    if sent != places:
        raise ShapeError(f"all_gather: the ranks have sent {sent}, but tensor_list holds {places}")
    with wick.no_grad():
        for place, part in zip(tensor_list, parts, strict=True):
            place.copy_(part)
    return Work() if async_op else None


def barrier(group: None = None, async_op: bool = False, device_ids: object = None) -> Work | None:
    """Returns once every rank has called it."""
    _check_group(group)
    _C.barrier()
    return Work() if async_op else None


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
