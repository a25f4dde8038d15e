"""What can be seen of a program's variables between two lines, in either library."""

from dataclasses import dataclass

import numpy as np

import wick
from programs.program import VARIABLE, differentiates, dtype_of, results_of, run, values_of


@dataclass(frozen=True)
class State:
    shape: tuple[int, ...]
    dtype: str
    requires_grad: bool
    is_leaf: bool
    same_tensor: str  # the first variable that is this very tensor
    same_memory: str  # and the first that is a view of the same storage
    strides: tuple[int, ...]  # those that matter
    is_contiguous: bool
    values: np.ndarray


def tensors_of(variables):
    """Each variable and each gradient that is kept, by the expression for it."""
    tensors = {name: value for name, value in variables.items() if VARIABLE.fullmatch(name)}
    return tensors | {f"{name}.grad": t.grad for name, t in tensors.items() if t.grad is not None}


def storage_of(tensor):
    return tensor._storage_id if wick.is_tensor(tensor) else tensor.untyped_storage()._cdata


def tensors_after(variables, line):
    """Those that share memory with one that the line names; after backward, all of them."""
    tensors = tensors_of(variables)
    if differentiates(line):
        return tensors
    named = {storage_of(tensors[name]) for name in VARIABLE.findall(line) if name in tensors}
    return {
        name: t for name, t in tensors.items() if storage_of(tensors[name.split(".")[0]]) in named
    }


def states_of(tensors):
    states, identities, storages = {}, {}, {}
    for name, tensor in tensors.items():
        shape, is_empty = tuple(tensor.shape), tensor.numel() == 0
        pairs = zip(shape, tensor.stride(), strict=True)
        states[name] = State(
            shape,
            dtype_of(tensor),
            tensor.requires_grad,
            tensor.is_leaf,
            identities.setdefault(id(tensor), name),
            name if is_empty else storages.setdefault(storage_of(tensor), name),
            tuple(stride for size, stride in pairs if size > 1 and not is_empty),
            tensor.is_contiguous(),
            values_of(tensor),
        )
    return states


def trace(program, device):
    """For each line that wick runs, its error or None, and the states after it."""
    variables, steps = program.start(wick, device), []
    for line in program.lines:
        error = run(line, variables) or run("torch.accelerator.synchronize(device)", variables)
        steps.append((error, states_of(tensors_after(variables, line))))
        if error and results_of(line):
            break
    return steps
