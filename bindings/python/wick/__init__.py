"""wick: PyTorch's names, on a small C library that never takes the interpreter down."""

from __future__ import annotations

from math import e as e, inf as inf, nan as nan, pi as pi

from wick import _C, _creation, _lazy, _out, _types, errors as errors, random as random
from wick._C import (
    empty_cache as empty_cache,
    get_default_dtype as get_default_dtype,
    get_num_threads as get_num_threads,
    memory_usage as memory_usage,
    promote_types as promote_types,
    set_default_dtype as set_default_dtype,
    set_memory_limit as set_memory_limit,
    set_num_threads as set_num_threads,
)
from wick._C.function import *  # noqa: F403
from wick._creation import (
    as_tensor as as_tensor,
    from_dlpack as from_dlpack,
    from_numpy as from_numpy,
    frombuffer as frombuffer,
    tensor as tensor,
)
from wick._printing import set_printoptions as set_printoptions
from wick._shapes import broadcast_shapes as broadcast_shapes, tensordot as tensordot
from wick._tensor import Tensor as Tensor
from wick._types import (
    Size as Size,
    can_cast as can_cast,
    channels_last as channels_last,
    channels_last_3d as channels_last_3d,
    contiguous_format as contiguous_format,
    device as device,
    dtype as dtype,
    finfo as finfo,
    iinfo as iinfo,
    layout as layout,
    memory_format as memory_format,
    preserve_format as preserve_format,
    strided as strided,
)
from wick.errors import DeviceLostError as DeviceLostError, OutOfMemoryError as OutOfMemoryError
from wick.random import (
    Generator as Generator,
    default_generator as default_generator,
    get_rng_state as get_rng_state,
    initial_seed as initial_seed,
    manual_seed as manual_seed,
    seed as seed,
    set_rng_state as set_rng_state,
)

__version__ = _C.version

_C.connect(
    Tensor,
    Size,
    (None, *_types.DTYPES),
    errors._BY_STATUS,
    _types.device_of,
    _types.device_id,
    as_tensor,
    _out.write,
)

newaxis = None

bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64 = _types.DTYPES
short, int, long, half, float, double = int16, int32, int64, float16, float32, float64

BoolTensor = _creation.legacy_type(bool)
ByteTensor = _creation.legacy_type(uint8)
CharTensor = _creation.legacy_type(int8)
ShortTensor = _creation.legacy_type(int16)
IntTensor = _creation.legacy_type(int32)
LongTensor = _creation.legacy_type(int64)
HalfTensor = _creation.legacy_type(float16)
BFloat16Tensor = _creation.legacy_type(bfloat16)
FloatTensor = _creation.legacy_type(float32)
DoubleTensor = _creation.legacy_type(float64)


def numel(input: Tensor) -> builtins.int:
    return input.numel()


def is_floating_point(input: Tensor) -> builtins.bool:
    return input.is_floating_point()


def is_complex(input: Tensor) -> builtins.bool:
    return input.is_complex()


def is_tensor(obj: object) -> builtins.bool:
    return isinstance(obj, Tensor)


def clone(input: Tensor, *, memory_format: _types.memory_format | None = None) -> Tensor:
    """A copy with its own memory, through which gradients flow."""
    return input.clone(memory_format=memory_format)


TYPE_CHECKING = False
if TYPE_CHECKING:
    import builtins

    from wick._later import *  # noqa: F403
else:
    __getattr__, __dir__ = _lazy.lookups(__name__, _lazy.SUBMODULES.split(), _lazy.NAMES_BY_MODULE)
