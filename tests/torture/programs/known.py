"""Where wick departs from PyTorch on purpose. docs/from-pytorch.md lists each case."""

import re

import numpy as np

from programs.program import REFUSALS, differentiates, operands_of
from programs.states import tensors_of

# Each is matched against a line followed by its error.
WICK_COMPUTES = (
    "not implemented for '|not support bool|Unsupported input type",
    "derivative for .* is not implemented",
    "does not support 3rd",
    "INTERNAL ASSERT FAILED",
    "backward.*cannot reshape tensor of 0 elements",
    "self indexing axis dim should be positive",
    "leaf variable has been moved into the graph interior",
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
    "cum(sum|prod)_: .*tensor of bool",
    r"mode='area'.*resized to \[0",
    "scatter that multiplies has no second derivative",
    "gradient of (matmul|convolution|erfinv|cross_entropy|a recurrent layer) needs has been mod",
)
# PyTorch leaves out these checks if there is nothing to compute.
WICK_REFUSES_EMPTY = (
    "only its batch may be empty",
    "bool tensors",
    "tensor of bool",
    "which is empty",
    "one of the 0 rows",
)
# The lines whose result PyTorch does not settle, if an operand is like this.
NO_REFERENCE = {
    # It passes the gradient on as if nothing had been written.
    r"\.(eq|lt|ge|logical_\w+)_\(": lambda state: state.requires_grad,
    r"pixel_|\.diff|median|cross_entropy|conv|linalg": lambda state: 0 in state.shape,
    # It wraps the divisor first.
    r"(%|//) -3": lambda state: state.dtype == "uint8",
    # Its slope is 1/6 rounded to float32.
    r"hardsigmoid": lambda state: state.dtype == "float64" and state.requires_grad,
    # Its second derivative adds 1e-12 to a divisor.
    r"binary_cross_entropy\(": lambda state: state.dtype == "float64" and state.requires_grad,
    # All that is left of a constant is the rounding of its mean, which is then magnified.
    r"(batch|instance|group)_norm": lambda state: _is_inexact_constant(state.values),
    # The last bit of a far pixel's position depends on whether its compiler fused a multiply-add.
    r"mode='bi(linear|cubic)'": lambda state: max(state.shape[2:], default=0) > 8,
    # Its running product overflows float32, and a later zero then gives NaN.
    r"cumprod": lambda state: state.dtype == "bfloat16" and _overflows_float32(state.values),
    # Its running mean subtracts one infinity from another.
    r"(var|std)_mean": lambda state: np.isinf(state.values).any(),
    # That mean also gathers an error with each term, and nothing is wider than float64.
    r"\b(var|std)|(batch|instance|group)_norm": lambda state: (
        state.dtype == "float64" and state.values.size > 128
    ),
    r"searchsorted|bucketize|attention": lambda state: np.isnan(state.values).any(),
}


def _is_inexact_constant(values):
    return values.ndim > 1 and np.unique(values).size == 1 and values.flat[0] * 4 % 1 != 0


def _overflows_float32(factors):
    products = (np.cumprod(factors, axis) for axis in range(factors.ndim))
    return any((abs(running) > np.finfo(np.float32).max).any() for running in products)


def _mistakes_view_for_leaf(line, refusal, operands):
    """In `view[:] += x`, once the addition has made the view require a gradient."""
    is_update = re.search(r"\] \S= ", line)
    return is_update and "a leaf Variable" in str(refusal) and not operands[0].requires_grad


def may_differ(lines, error, refusal, operands):
    """Whether wick's `error` or PyTorch's `refusal` of the last line may be the only one."""
    *earlier, line = lines
    if "graph a second time" in str(error):  # PyTorch allows it where it happens to save nothing
        return any("retain_graph=False" in text for text in earlier)
    is_empty = any(0 in state.shape for state in operands)
    if refusal and (is_empty or _mistakes_view_for_leaf(line, refusal, operands)):
        return True
    patterns = WICK_COMPUTES if refusal else WICK_REFUSES + WICK_REFUSES_EMPTY * is_empty
    return any(re.search(pattern, f"{line} {error or refusal}") for pattern in patterns)


def needs_saved_tensor(error):
    """Whether a library stopped for lack of a saved tensor, which the other may not need."""
    return re.search("modified by an inplace operation|graph a second time", str(error))


def _ties_with_excluded_input(line, variables):
    """PyTorch's `scatter_reduce` gives a share of the gradient to an input that took no part."""
    target, index, source = (variables[name] for name in operands_of(line))
    dim = int(re.search(r"\((-?\d+),", line)[1])
    try:
        return source.requires_grad and (target.gather(dim, index) == source).any()
    except REFUSALS:
        return False


def has_lost_history(variables):
    """A write rebuilds a view's history from its base's, which is gone after `detach_`."""
    return any(
        tensor._is_view()
        and tensor._version
        and not tensor._base.requires_grad
        and not tensor.is_leaf
        for tensor in tensors_of(variables).values()
    )


def _asks_about_inner_result(lines, variables):
    """For the gradient of a view that has been written to; or for the second derivative of a view's
    base, or of a result that retains it."""
    sources = re.findall(r"0 \* (v\d+)", lines[-1])
    is_second = any("True, materialize_grads" in line for line in lines[:-1])
    tensors = tensors_of(variables)
    if is_second and any(tensor.retains_grad for tensor in tensors.values()):
        return True
    return any(
        tensor._is_view() or (is_second and type(tensor.grad_fn).__name__ == "CopySlices")
        for name, tensor in tensors.items()
        if (name in sources or tensor.retains_grad) and tensor._version
    )


def _is_third_of_layer_norm(lines):
    order = 1 + sum("True, materialize_grads" in line for line in lines[:-1])
    return order >= 3 and any("layer_norm" in line for line in lines)


def _wraps_number(line, operands):
    """A negative tensor without dimensions counts as one, which PyTorch wraps before it is used."""
    is_negative = any(state.shape == () and state.values < 0 for state in operands)
    is_unsigned = any(state.dtype == "uint8" for state in operands)
    uses = r"div|remainder|fmod|%|//|[<>]|[=!]=|\.(eq|ne|lt|le|gt|ge)_?\("
    return is_negative and is_unsigned and re.search(uses, line)


def may_have_overflowed(line, states):
    """On the way to a result, in one library and not in the other."""
    is_huge = (state.dtype != "float64" and (abs(state.values) > 1e18).any() for state in states)
    return re.search(r"\b(var|std|rnn_relu)", line) and any(is_huge)


def has_no_reference(lines, operands, variables):
    """Whether PyTorch's result for the last line is wrong, or is left open by its documentation."""
    line = lines[-1]
    if differentiates(line):
        return _asks_about_inner_result(lines, variables) or _is_third_of_layer_norm(lines)
    if _wraps_number(line, operands):
        return True
    if re.search(r"'am(ax|in)', include_self=False", line):
        return _ties_with_excluded_input(line, variables)
    cases = NO_REFERENCE.items()
    return any(re.search(text, line) and any(map(holds, operands)) for text, holds in cases)
