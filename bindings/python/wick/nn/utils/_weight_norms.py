"""Recomputing a module's weight before each call, from other parameters."""

from __future__ import annotations

from wick._C import ops
from wick.errors import ArgumentError
from wick.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from wick._tensor import Tensor
    from wick.nn.modules.module import Module

    _Module = TypeVar("_Module", bound=Module)


class _Recomputed:
    """A forward pre-hook that sets the attribute `name` from the tensors `name + suffix`."""

    suffixes: tuple[str, ...]

    def __init__(self, name: str) -> None:
        self.name = name

    def compute(self, *tensors: Any, training: bool) -> Tensor:
        raise NotImplementedError

    def weight_of(self, module: Module, training: bool = False) -> Tensor:
        tensors = (getattr(module, self.name + suffix) for suffix in self.suffixes)
        return self.compute(*tensors, training=training)

    def __call__(self, module: Module, args: object) -> None:
        setattr(module, self.name, self.weight_of(module, module.training))

    def install(self, module: _Module, *tensors: Tensor) -> _Module:
        for suffix, tensor in zip(self.suffixes, tensors, strict=True):
            if isinstance(tensor, Parameter):
                module.register_parameter(self.name + suffix, tensor)
            else:
                module.register_buffer(self.name + suffix, tensor)
        delattr(module, self.name)
        setattr(module, self.name, self.weight_of(module).detach())
        module.register_forward_pre_hook(self)
        return module

    @classmethod
    def remove(cls, module: _Module, name: str) -> _Module:
        for key, hook in module._forward_pre_hooks.items():
            if isinstance(found := hook.function, cls) and found.name == name:
                setattr(module, name, Parameter(found.weight_of(module)))
                for suffix in cls.suffixes:
                    delattr(module, name + suffix)
                del module._forward_pre_hooks[key]
                return module
        raise ArgumentError(f"{module._get_name()}.{name} has no {cls.__name__} to remove")


class WeightNorm(_Recomputed):
    suffixes = ("_g", "_v")

    def __init__(self, name: str, dim: int | None) -> None:
        super().__init__(name)
        self.dim = dim

    def length(self, v: Tensor) -> Tensor:
        if self.dim is None or self.dim == -1:  # -1 also means the whole tensor in PyTorch
            return v.norm()
        rows = v.movedim(self.dim, 0).reshape(v.shape[self.dim], -1).norm(dim=1)
        return rows.reshape(-1, *[1] * (v.ndim - 1)).movedim(0, self.dim)

    def compute(self, *tensors: Tensor, training: bool) -> Tensor:
        g, v = tensors
        return v * (g / self.length(v))


class SpectralNorm(_Recomputed):
    suffixes = ("_orig", "_u", "_v")

    def __init__(self, name: str, n_power_iterations: int, eps: float, dim: int) -> None:
        super().__init__(name)
        self.n_power_iterations, self.eps, self.dim = n_power_iterations, eps, dim

    def matrix(self, weight: Tensor) -> Tensor:
        return weight.movedim(self.dim, 0).reshape(weight.shape[self.dim], -1)

    def unit(self, vector: Tensor) -> Tensor:
        return ops.normalize(vector, dim=0, eps=self.eps)

    def compute(self, *tensors: Tensor, training: bool) -> Tensor:
        weight, u, v = tensors
        matrix = self.matrix(weight)
        for _ in range(self.n_power_iterations if training else 0):
            v.copy_(self.unit(u @ matrix.detach()))
            u.copy_(self.unit(matrix.detach() @ v))
        return weight / (u.clone() @ matrix @ v.clone())  # the next call overwrites u and v


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """Splits a weight into lengths `name_g`, one per position of `dim`, and direction `name_v`."""
    hook, weight = WeightNorm(name, dim), module.get_parameter(name)
    return hook.install(module, Parameter(hook.length(weight)), Parameter(weight))


def spectral_norm(
    module: _Module,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _Module:
    """Divides a weight by its largest singular value, whose estimate each training call refines."""
    if n_power_iterations <= 0:
        raise ArgumentError(f"n_power_iterations must be positive, not {n_power_iterations}")
    if dim is None:
        dim = 1 if getattr(module, "transposed", False) else 0
    hook, weight = SpectralNorm(name, n_power_iterations, eps, dim), module.get_parameter(name)
    u, v = (hook.unit(weight.new_empty(size).normal_()) for size in hook.matrix(weight).shape)
    return hook.install(module, weight, u, v)


def remove_weight_norm(module: _Module, name: str = "weight") -> _Module:
    return WeightNorm.remove(module, name)


def remove_spectral_norm(module: _Module, name: str = "weight") -> _Module:
    return SpectralNorm.remove(module, name)
