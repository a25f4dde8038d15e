"""The argument `out=`, which the extension applies to an operation's results."""

from __future__ import annotations

from wick import _types
from wick._tensor import Tensor
from wick.errors import ArgumentError, DTypeError, StateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def write(result: Any, out: Any, moved_from: Any = ()) -> Any:
    """Writes results, which may be elements moved from these arguments."""
    if not isinstance(result, Tensor):
        if len({id(target) for target in out}) < len(out):
            raise ArgumentError("out names one tensor twice; give each result its own")
        pairs = zip(result, out, strict=True)
        return type(result)([write(*pair, moved_from) for pair in pairs])
    if not isinstance(out, Tensor):
        raise DTypeError(f"out must be a Tensor, not {type(out).__name__}")
    if result.requires_grad:
        raise StateError("out= cannot be differentiated; assign the result, or use no_grad")
    if out.dtype != result.dtype and (moved_from or not _types.can_cast(result.dtype, out.dtype)):
        raise DTypeError(f"the result is {result.dtype} but out is {out.dtype}; convert out")
    for argument in moved_from:
        sources = argument if isinstance(argument, (tuple, list)) else [argument]
        if any(source is out for source in sources):
            raise StateError("out is also an argument; write to another tensor")
    if any(size > 1 and step == 0 for size, step in zip(out.shape, out.stride(), strict=True)):
        raise StateError("elements of out share memory, as after expand; write to a clone")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
