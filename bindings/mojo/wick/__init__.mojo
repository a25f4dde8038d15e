"""Deep-learning training that raises an error where others would crash."""

from . import nn, optim, train
from ._call import Floats, Ints
from .capture import Captured, Step
from .files import Value, load, save, save_safetensors
from .functions_gen import *
from .hooks import Callback, Hook, Trainer
from .random import Generator, manual_seed
from .settings import (
    DeviceInfo,
    device_count,
    device_info,
    no_grad,
    set_num_threads,
    synchronize,
)
from .tensors import Tensor, tensor
from .train import evaluate, fit, predict
