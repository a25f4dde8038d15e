"""Where wick departs from PyTorch on purpose. docs/from-pytorch.md lists each case."""

import re

import numpy as np

from programs.program import VARIABLE, differentiates, operands_of, results_of, run, target_of
from programs.states import storage_of, tensors_of

# Each is matched against a line followed by its error.
WICK_COMPUTES = (
    "not implemented for '|not support bool|Unsupported input type",
    "derivative for .* is not implemented",
    "Autograd not support dtype",
    "either float or double",
    "more than one element of the written-to tensor",
    "group_norm.*more than 1 value per channel",
    "avg_pool3d.*smaller than kernel size",
    r"view.*stride\(",
    "detach views in-place",
    r"(\.t|transpose|squeeze)_\(.*a view of a leaf",
    "non-zero size for non-batch",
    "saved tensor that has been detached",
    "kron.*view size is not compatible",
)
WICK_REFUSES = (
    "view that was made with gradients off",
    "are one place in memory",
    "scatter that multiplies has no second derivative",
    "gradient of (matmul|cross_entropy) needs has been modified",
)
# PyTorch leaves out these checks if there is nothing to compute.
WICK_REFUSES_EMPTY = (
    "only its batch may be empty",
    "bool tensors",
    "tensor of bool",
    "which is empty",
)


def may_differ(line, error, refusal, operands):
    """Whether wick's `error` or PyTorch's `refusal` may be the only one."""
    is_empty = any(0 in state.shape for state in operands)
    if refusal and is_empty:
        return True
    patterns = WICK_COMPUTES if refusal else WICK_REFUSES + WICK_REFUSES_EMPTY * is_empty
    return any(re.search(pattern, f"{line} {error or refusal}") for pattern in patterns)


def needs_saved_tensor(refusal):
    """Whether PyTorch stopped for lack of a saved tensor, which wick may not have needed."""
    return re.search("modified by an inplace operation|graph a second time", str(refusal))


def has_no_reference(line, operands, variables):
    """Whether PyTorch's result for this line is wrong, or is left open by its documentation."""
    if differentiates(line):  # with respect to a view that has been written to
        sources = re.findall(r"0 \* (v\d+)", line)
        return any(
            (name in sources or tensor.retains_grad) and tensor._is_view() and tensor._version
            for name, tensor in tensors_of(variables).items()
        )
    if re.search(r"\[\.\.\.\] \S= ", line) and variables[target_of(line)]._is_view():
        return not operands[0].requires_grad  # which PyTorch then takes for a leaf that does
    cases = {
        r"\.(eq|lt|ge|logical_\w+)_\(": lambda state: state.requires_grad,
        r"pixel_|\.diff|median|cross_entropy|conv|linalg": lambda state: 0 in state.shape,
        r"(%|//) -3": lambda state: state.dtype == "uint8",
        r"searchsorted|bucketize": lambda state: np.isnan(state.values).any(),
    }
    return any(re.search(text, line) and any(map(holds, operands)) for text, holds in cases.items())


def _with_operands_copied(line, variables):
    """An operand that shares memory with the tensor being written is copied first."""
    if not (target := target_of(line)):
        return line

    def copied(match):
        is_shared = storage_of(variables[match[0]]) == storage_of(variables[target])
        return match[0] + ".clone()" * is_shared

    start = line.index(target) + len(target)
    return line[:start] + VARIABLE.sub(copied, line[start:])


def _settle_views(line, variables):
    """A view made under no_grad requires no gradient, and one of several is like any other."""
    operands = [variables[name] for name in operands_of(line)]
    for name in results_of(line):
        view = variables[name]
        if any(view is operand for operand in operands):
            continue
        if "no_grad" in line:
            variables[name] = view.detach()
        elif re.search(r"\.(split|chunk|unbind)\(", line):
            layout = view.shape, view.stride(), view.storage_offset()
            variables[name] = operands[0].as_strided(*layout)


def run_as_wick_would(line, variables):
    """Runs a line in PyTorch under wick's stricter rules, and returns its error or None."""
    if not differentiates(line):
        refusal = run(_with_operands_copied(line, variables), variables)
        if not refusal:
            _settle_views(line, variables)
        return refusal
    tensors = tensors_of(variables).values()
    is_partial = (
        "inputs=" in line or "autograd.grad(" in line
    )  # so other gradients stay as they are
    retained = [(tensor, tensor.grad) for tensor in tensors if tensor.retains_grad and is_partial]
    refusal = run(line, variables)
    for tensor, gradient in retained:
        tensor.grad = gradient
    for tensor in tensors:
        if tensor.grad is not None:  # it has its own memory
            tensor.grad = tensor.grad.clone()
    return refusal
