"""`wick.summary`."""

from __future__ import annotations

from typing import Any

from wick import _C, _types
from wick._C import ops
from wick._creation import as_tensor
from wick._tensor import Tensor
from wick._training.protocol import Form, decode, encode
from wick.autograd.grad_mode import no_grad
from wick.nn import Embedding, Module


class Summary(str):
    """Text that a prompt or a notebook shows as it is."""

    __slots__ = ()
    __repr__ = str.__str__


def _output_shapes(model: Module, inputs: tuple[Any, ...]) -> dict[Module, list[int]]:
    shapes: dict[Module, list[int]] = {}

    def note(module: Module, args: object, output: object) -> None:
        for tensor in Form(output).tensors[:1]:
            shapes.setdefault(module, list(tensor.shape))

    before = {module: (module.training, module._has_hooks) for module in model.modules()}
    hooks = [module.register_forward_hook(note) for module in before]
    try:
        with no_grad():
            model.eval()(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
        for module, (training, has_hooks) in before.items():
            vars(module).update(training=training, _has_hooks=has_hooks)
    return shapes


def _for_model(example: Any, model: Module) -> Any:
    if isinstance(example, tuple) and example and all(type(size) is int for size in example):
        layers = (module for module in model.modules() if module._parameters)
        example = ops.zeros(
            example, dtype=_types.int64 if isinstance(next(layers, None), Embedding) else None
        )
    if not (isinstance(example, Tensor) or hasattr(example, "__array__")):
        return example
    tensor, first = as_tensor(example), next(model.parameters(), None)
    if first is None:
        return tensor
    return tensor.to(first.device, first.dtype if tensor.is_floating_point() else tensor.dtype)


def summary(model: Module, *inputs: Any) -> Summary:
    """A table of the layers and their parameters, and given an example batch, their outputs.

    A tuple of sizes, with the batch first, stands for zeros of that shape.
    """
    examples = tuple(_for_model(example, model) for example in inputs)
    shapes = _output_shapes(model, examples) if inputs else {}
    layers = [
        [name, type(module).__name__, shapes.get(module), own]
        for name, module in model.named_modules()
        if (own := list(module.parameters(recurse=False)))
        or not any(True for _ in module.children())
    ]
    return Summary(decode(_C.summary(encode(layers))))
