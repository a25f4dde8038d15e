"""The trainer's events, and the ways in which Python's values cross to it."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wick import _C, _types, _values, serialization
from wick._C import Handle, ops
from wick._tensor import Tensor
from wick.nn.utils.rnn import PackedSequence


class Event(enum.IntEnum):
    """As in C."""

    BEGIN, EPOCH_BEGIN, PASS_BEGIN, BATCH_BEGIN = (1 << bit for bit in range(4))
    BEFORE_UPDATE, AFTER_UPDATE, BATCH_END, PASS_END = (1 << bit for bit in range(6, 10))
    EPOCH_END, END, SAVE, RESTORE, MEASURE, FETCH = (1 << bit for bit in range(10, 16))
    LIST_TENSORS, MOVED, SET_MODE, FORWARD = (1 << bit for bit in range(16, 20))
    LOSS, UPDATE, SET_RATE, STEP = (1 << bit for bit in range(20, 24))


def is_training(trainer: Handle) -> bool:
    return ops.trainer_get(trainer, "phase") == 0


def device_of(trainer: Handle) -> _types.device:
    return _types.device_of(int(ops.trainer_get(trainer, "device")))


def encode(value: object) -> Handle:
    return _values.Encoder().encode(value)


def decode(value: Handle) -> Any:
    return _values.Decoder({}).decode(value)


def restored_state(trainer: Handle) -> Any:
    """A file may name only what `wick.load` allows. A snapshot was made by this process."""
    state = _C.trainer_state(trainer)
    allowed = serialization._allowed() if ops.trainer_get(trainer, "resuming") else None
    return None if state is None else _values.Decoder(allowed).decode(state)


class Form:
    """Where the tensors lie in nested tuples, lists and dicts, since C holds only the tensors."""

    def __init__(self, value: Any) -> None:
        self.tensors: list[Tensor] = []
        self.has_others = False
        self._outline = self._take_apart(value)

    def _take_apart(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            self.tensors.append(value)
            return Tensor
        if isinstance(value, (tuple, list)) and not isinstance(value, PackedSequence):
            return getattr(value, "_make", type(value))(map(self._take_apart, value))
        if isinstance(value, Mapping):
            return {key: self._take_apart(item) for key, item in value.items()}
        self.has_others |= value is not None
        return value

    def hand_over(self, trainer: Handle, slot: str) -> Form:
        ops.trainer_set_tensors(trainer, slot, self.tensors)
        self.tensors = []
        return self

    def read(self, trainer: Handle, slot: str) -> Any:
        """The value again, with the tensors that the trainer has now."""
        return self.filled(ops.trainer_tensors(trainer, slot), trainer)

    def filled(self, tensors: Iterable[Tensor], trainer: Handle | None = None) -> Any:
        return _fill(self._outline, iter(tensors), trainer)


def _fill(outline: Any, tensors: Iterator[Tensor], trainer: Handle | None) -> Any:
    if outline is Tensor:
        return next(tensors, None)
    if isinstance(outline, PackedSequence):
        return outline.to(device_of(trainer)) if trainer else outline
    if isinstance(outline, (tuple, list)):
        items = [_fill(item, tensors, trainer) for item in outline]
        return getattr(outline, "_make", type(outline))(items)
    if isinstance(outline, dict):
        return {key: _fill(item, tensors, trainer) for key, item in outline.items()}
    return outline
