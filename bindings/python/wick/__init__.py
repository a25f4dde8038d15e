"""wick: PyTorch's names, on a small C library that never takes the interpreter down."""

from __future__ import annotations

import builtins
import math
import sys

from wick import _C, _creation, _types, errors
from wick import random as random
from wick._C import empty_cache as empty_cache
from wick._C import get_default_dtype as get_default_dtype
from wick._C import get_num_threads as get_num_threads
from wick._C import memory_usage as memory_usage
from wick._C import promote_types as promote_types
from wick._C import set_default_dtype as set_default_dtype
from wick._C import set_memory_limit as set_memory_limit
from wick._C import set_num_threads as set_num_threads
from wick._C.function import *  # noqa: F403
from wick._creation import as_tensor as as_tensor
from wick._creation import from_dlpack as from_dlpack
from wick._creation import from_numpy as from_numpy
from wick._creation import frombuffer as frombuffer
from wick._creation import tensor as tensor
from wick._printing import set_printoptions as set_printoptions
from wick._shapes import broadcast_shapes as broadcast_shapes
from wick._shapes import tensordot as tensordot
from wick._tensor import Tensor as Tensor
from wick._types import Size as Size
from wick._types import can_cast as can_cast
from wick._types import channels_last as channels_last
from wick._types import channels_last_3d as channels_last_3d
from wick._types import contiguous_format as contiguous_format
from wick._types import device as device
from wick._types import dtype as dtype
from wick._types import finfo as finfo
from wick._types import iinfo as iinfo
from wick._types import layout as layout
from wick._types import memory_format as memory_format
from wick._types import preserve_format as preserve_format
from wick._types import strided as strided
from wick.errors import DeviceLostError as DeviceLostError
from wick.errors import OutOfMemoryError as OutOfMemoryError
from wick.random import Generator as Generator
from wick.random import default_generator as default_generator
from wick.random import get_rng_state as get_rng_state
from wick.random import initial_seed as initial_seed
from wick.random import manual_seed as manual_seed
from wick.random import seed as seed
from wick.random import set_rng_state as set_rng_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__version__ = _C.version

_C.connect(
    Tensor,
    Size,
    (None, *_types.DTYPES),
    errors._BY_STATUS,
    _types.device_of,
    _types.device_id,
    as_tensor,
)

e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None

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

numel = Tensor.numel
is_floating_point = Tensor.is_floating_point
is_complex = Tensor.is_complex


def is_tensor(obj: object) -> builtins.bool:
    return isinstance(obj, Tensor)


def clone(input: Tensor, *, memory_format: _types.memory_format | None = None) -> Tensor:
    """A copy with its own memory, through which gradients flow."""
    return input.clone(memory_format=memory_format)


# The rest is imported at first use, so that importing wick stays quick.
_SUBMODULES = {
    "amp",
    "autograd",
    "backends",
    "cuda",
    "distributions",
    "linalg",
    "mps",
    "nn",
    "optim",
    "safetensors",
    "serialization",
    "testing",
    "utils",
}
_ELSEWHERE = {
    "GradScaler": "amp",
    "autocast": "amp",
    "is_autocast_enabled": "amp",
    "device_info": "_devices",
    "get_float32_matmul_precision": "backends.cuda",
    "set_float32_matmul_precision": "backends.cuda",
    "are_deterministic_algorithms_enabled": "_switches",
    "get_default_device": "_switches",
    "get_num_interop_threads": "_switches",
    "set_default_device": "_switches",
    "set_num_interop_threads": "_switches",
    "use_deterministic_algorithms": "_switches",
    "enable_grad": "autograd.grad_mode",
    "inference_mode": "autograd.grad_mode",
    "is_grad_enabled": "autograd.grad_mode",
    "is_inference_mode_enabled": "autograd.grad_mode",
    "no_grad": "autograd.grad_mode",
    "set_grad_enabled": "autograd.grad_mode",
    "is_anomaly_enabled": "autograd.anomaly_mode",
    "load": "serialization",
    "save": "serialization",
}


def __getattr__(name: str) -> Any:
    if name not in _SUBMODULES and name not in _ELSEWHERE:
        raise errors._missing(__name__, name)
    path = f"{__name__}.{_ELSEWHERE.get(name, name)}"
    __import__(path)
    module = sys.modules[path]
    value = globals()[name] = module if name in _SUBMODULES else getattr(module, name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES, *_ELSEWHERE})
