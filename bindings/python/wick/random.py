"""Random generators. A seed gives the same numbers on every device, though not PyTorch's."""

from __future__ import annotations

import os

from wick import _C, _types
from wick.errors import ArgumentError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wick._creation import Device
    from wick._tensor import Tensor

_STATE_BYTES = 16  # the seed and the position, each little-endian


class Generator:
    """A seed, and a position in its stream of random numbers."""

    __module__ = "wick"

    def __init__(self, device: Device = None) -> None:
        self._handle = _C.new_generator()
        self.device = _types.device("cpu" if device is None else device)

    def manual_seed(self, seed: int) -> Generator:
        if not -(2**63) <= int(seed) < 2**64:
            raise ArgumentError(f"the seed {seed} does not fit in 64 bits")
        _C.set_generator_state(self._handle, int(seed), 0)
        return self

    def seed(self) -> int:
        """Restarts from a seed that nobody can predict, and returns it."""
        return self.manual_seed(int.from_bytes(os.urandom(8), "little") >> 1).initial_seed()

    def initial_seed(self) -> int:
        return _C.get_generator_state(self._handle)[0]

    def get_state(self) -> Tensor:
        words = (word.to_bytes(8, "little") for word in _C.get_generator_state(self._handle))
        return _C.from_bytes(b"".join(words), _types.uint8)

    def set_state(self, new_state: Tensor) -> Generator:
        if new_state.dtype is not _types.uint8 or new_state.shape != (_STATE_BYTES,):
            raise ArgumentError(
                f"a generator's state is {_STATE_BYTES} uint8 values from wick's get_state, not "
                f"{new_state.numel()} of {new_state.dtype}; PyTorch's cannot be used, so set a seed"
            )
        data = bytes(new_state.tolist())
        seed, position = (int.from_bytes(half, "little") for half in (data[:8], data[8:]))
        _C.set_generator_state(self._handle, seed, position)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.device,), self.get_state()

    def __setstate__(self, state: Tensor) -> None:
        self.set_state(state)


default_generator = Generator()
default_generator._handle = _C.default_generator()

manual_seed = default_generator.manual_seed
seed = default_generator.seed
initial_seed = default_generator.initial_seed
get_rng_state = default_generator.get_state


def set_rng_state(new_state: Tensor) -> None:
    default_generator.set_state(new_state)


class fork_rng:
    """A context after which the process-wide generator is back where it was."""

    def __init__(
        self, devices: Any = None, enabled: bool = True, *, device_type: str = "cuda"
    ) -> None:
        self._enabled = enabled

    def __enter__(self) -> None:
        self._state = get_rng_state()

    def __exit__(self, *_: object) -> None:
        if self._enabled:
            set_rng_state(self._state)
