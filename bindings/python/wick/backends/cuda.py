"""Whether float32 products on CUDA may use TF32."""

from __future__ import annotations

from wick import _C
from wick.errors import ArgumentError

__all__ = ["is_built", "matmul"]


class _Matmul:
    @property
    def allow_tf32(self) -> bool:
        return _C.get_allow_tf32()

    @allow_tf32.setter
    def allow_tf32(self, allow: bool) -> None:
        _C.set_allow_tf32(bool(allow))

    @property
    def fp32_precision(self) -> str:
        return "tf32" if self.allow_tf32 else "ieee"

    @fp32_precision.setter
    def fp32_precision(self, precision: str) -> None:
        self.allow_tf32 = precision == "tf32"


matmul = _Matmul()


def is_built() -> bool:
    """Always: wick finds the CUDA driver when it runs."""
    return True


def set_float32_matmul_precision(precision: str) -> None:
    if precision not in ("highest", "high", "medium"):
        raise ArgumentError(f"the precision is {precision!r}; use highest, high or medium")
    matmul.allow_tf32 = precision != "highest"


def get_float32_matmul_precision() -> str:
    return "high" if matmul.allow_tf32 else "highest"
