"""Modules whose tensors a layer constructor in C shapes, checks and initialises."""

from __future__ import annotations

from wick._C import ops
from wick.nn.modules.module import Module
from wick.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from wick._C import Handle


class Layer(Module):
    _reset = "reset_parameters"  # the method that initialises the tensors afresh

    def _adopt(
        self,
        layer: Handle,
        parameters: Iterable[str],
        buffers: Iterable[str] = (),
        prefix: str = "",
    ) -> None:
        """Registers the tensors of `layer`, with None for those that its options leave out."""
        for name in parameters:
            tensor = ops.module_tensor(layer, prefix + name)
            self.register_parameter(name, None if tensor is None else Parameter(tensor))
        for name in buffers:
            self.register_buffer(name, ops.module_tensor(layer, prefix + name))
        reset = getattr(self, self._reset)
        if not getattr(reset, "__module__", "").startswith("wick."):
            reset()  # a user's own, which constructors are expected to call

    def _changed(self, **defaults: object) -> str:
        """For `extra_repr`: the attributes that differ from these defaults, each after a comma."""
        values = {name: getattr(self, name) for name in defaults}
        return "".join(
            f", {name}={value}" for name, value in values.items() if value != defaults[name]
        )
