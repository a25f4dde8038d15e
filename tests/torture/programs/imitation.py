"""Running a line in PyTorch as wick would: each departure is made of PyTorch's own operations."""

import re

import torch

from programs.program import VARIABLE, differentiates, operands_of, results_of, run, target_of
from programs.states import storage_of, tensors_of


def _with_operands_copied(line, variables):
    """An operand that shares memory with the tensor being written is copied first."""
    if not (target := target_of(line)):
        return line

    def copied(match):
        is_shared = storage_of(variables[match[0]]) == storage_of(variables[target])
        return match[0] + ".clone()" * is_shared

    start = line.index(target) + len(target)
    return line[:start] + VARIABLE.sub(copied, line[start:])


def _with_lengths_widened(line, variables):
    """PyTorch multiplies two squared lengths in float16, which overflows from lengths of 16."""
    call = re.search(r"F\.cosine_embedding_loss\((v\d+).*", line)
    if not call or variables[call[1]].dtype != torch.float16:
        return line
    return line.replace(call[0], VARIABLE.sub(r"\g<0>.float()", call[0]) + ".half()")


def _take_parts_singly(line, variables):
    """Each result of a split is a view like any other, so it can be written to."""
    call = re.search(r"(v\d+)\.(split|chunk|unbind)\(.*?(-?\d+)\)", line)
    if not call:
        return
    whole, dim, start = variables[call[1]], int(call[3]), 0
    for position, name in enumerate(results_of(line)):
        if call[2] == "unbind":
            variables[name] = whole.select(dim, position)
        else:
            variables[name] = whole.narrow(dim, start, variables[name].shape[dim])
            start += variables[name].shape[dim]


def _lay_gradient_like_result(line, variables):
    """With a size of 1, PyTorch's batch norm can read a gradient's elements in the wrong order."""
    if not re.search(r"= F\.(batch|instance)_norm", line):
        return
    result = variables[results_of(line)[0]]
    if result.requires_grad:
        like = result.detach()
        result.register_hook(
            lambda grad: None if grad is None else torch.empty_like(like).copy_(grad)
        )


def _detach_results_without_grad(line, variables):
    """A view that is made under no_grad requires no gradient."""
    if "no_grad" not in line:
        return
    operands = [variables[name] for name in operands_of(line)]
    for name in results_of(line):
        if not any(variables[name] is operand for operand in operands):
            variables[name] = variables[name].detach()


def _compute(line, variables):
    text = _with_lengths_widened(_with_operands_copied(line, variables), variables)
    refusal = run(text, variables)
    if not refusal:
        _take_parts_singly(line, variables)
        _lay_gradient_like_result(line, variables)
        _detach_results_without_grad(line, variables)
    return refusal


def _differentiate(line, variables):
    """A pass to chosen inputs leaves retained gradients alone, and each has its own memory."""
    tensors = tensors_of(variables).values()
    has_inputs = "inputs=" in line or "autograd.grad(" in line
    retained = [(tensor, tensor.grad) for tensor in tensors if tensor.retains_grad and has_inputs]
    refusal = run(line, variables)
    for tensor, gradient in retained:
        tensor.grad = gradient
    for tensor in tensors:
        if tensor.grad is not None:
            tensor.grad = tensor.grad.clone()
    return refusal


def run_as_wick_would(line, variables):
    """Returns PyTorch's error, or None."""
    return (_differentiate if differentiates(line) else _compute)(line, variables)
