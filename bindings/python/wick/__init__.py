"""wick: PyTorch's names, on a small C library that never takes the interpreter down."""

from __future__ import annotations

import builtins
import math
import sys

from wick import _C, _creation, _types, errors, random as random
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
_SUBMODULES = (
    "accelerator",
    "amp",
    "autograd",
    "backends",
    "callbacks",
    "cuda",
    "distributed",
    "distributions",
    "linalg",
    "mps",
    "nn",
    "optim",
    "safetensors",
    "serialization",
    "testing",
    "utils",
    "version",
)
_ELSEWHERE = {
    "capture": "_capture",
    "device_info": "_devices",
    "are_deterministic_algorithms_enabled": "_switches",
    "get_default_device": "_switches",
    "get_num_interop_threads": "_switches",
    "set_default_device": "_switches",
    "set_num_interop_threads": "_switches",
    "use_deterministic_algorithms": "_switches",
    "GradScaler": "amp",
    "autocast": "amp",
    "is_autocast_enabled": "amp",
    "is_anomaly_enabled": "autograd.anomaly_mode",
    "enable_grad": "autograd.grad_mode",
    "inference_mode": "autograd.grad_mode",
    "is_grad_enabled": "autograd.grad_mode",
    "is_inference_mode_enabled": "autograd.grad_mode",
    "no_grad": "autograd.grad_mode",
    "set_grad_enabled": "autograd.grad_mode",
    "get_float32_matmul_precision": "backends.cuda",
    "set_float32_matmul_precision": "backends.cuda",
    "evaluate": "_training.jobs",
    "find_lr": "_training.jobs",
    "fit": "_training.jobs",
    "predict": "_training.jobs",
    "History": "_training.results",
    "summary": "_training.summary",
    "load": "serialization",
    "save": "serialization",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick import (
        accelerator as accelerator,
        amp as amp,
        autograd as autograd,
        backends as backends,
        callbacks as callbacks,
        cuda as cuda,
        distributions as distributions,
        linalg as linalg,
        mps as mps,
        nn as nn,
        optim as optim,
        safetensors as safetensors,
        serialization as serialization,
        testing as testing,
        utils as utils,
        version as version,
    )
    from wick._capture import capture as capture
    from wick._devices import device_info as device_info
    from wick._switches import (
        are_deterministic_algorithms_enabled as are_deterministic_algorithms_enabled,
        get_default_device as get_default_device,
        get_num_interop_threads as get_num_interop_threads,
        set_default_device as set_default_device,
        set_num_interop_threads as set_num_interop_threads,
        use_deterministic_algorithms as use_deterministic_algorithms,
    )
    from wick._training.jobs import (
        evaluate as evaluate,
        find_lr as find_lr,
        fit as fit,
        predict as predict,
    )
    from wick._training.results import History as History
    from wick._training.summary import summary as summary
    from wick.amp import (
        GradScaler as GradScaler,
        autocast as autocast,
        is_autocast_enabled as is_autocast_enabled,
    )
    from wick.autograd.anomaly_mode import is_anomaly_enabled as is_anomaly_enabled
    from wick.autograd.grad_mode import (
        enable_grad as enable_grad,
        inference_mode as inference_mode,
        is_grad_enabled as is_grad_enabled,
        is_inference_mode_enabled as is_inference_mode_enabled,
        no_grad as no_grad,
        set_grad_enabled as set_grad_enabled,
    )
    from wick.backends.cuda import (
        get_float32_matmul_precision as get_float32_matmul_precision,
        set_float32_matmul_precision as set_float32_matmul_precision,
    )
    from wick.serialization import load as load, save as save
else:

    def __getattr__(name: str) -> object:
        if name not in _SUBMODULES and name not in _ELSEWHERE:
            raise errors._missing(__name__, name)
        path = f"{__name__}.{_ELSEWHERE.get(name, name)}"
        __import__(path)
        module = sys.modules[path]
        value = globals()[name] = module if name in _SUBMODULES else getattr(module, name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES, *_ELSEWHERE})
