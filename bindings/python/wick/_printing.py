"""How tensors are printed."""

from __future__ import annotations

import sys

from wick import _C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick import Tensor

_PROFILES = {
    "default": {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80},
    "short": {"precision": 2, "threshold": 1000, "edgeitems": 2, "linewidth": 80},
    "full": {"precision": 4, "threshold": sys.maxsize, "edgeitems": 3, "linewidth": 80},
}
_NOTATIONS = {None: 0, False: 1, True: 2}

_options = {**_PROFILES["default"], "notation": _NOTATIONS[None]}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Changes the given options, after those of `profile`: "default", "short" or "full".

    A tensor of more than `threshold` elements shows `edgeitems` at each end of a dimension.
    `sci_mode` is always set; None lets the values choose the notation.
    """
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"profile is {profile!r}, but it must be one of {list(_PROFILES)}")
    changes = {**_PROFILES.get(profile or "", {}), "notation": _NOTATIONS[sci_mode]}
    given = (precision, threshold, edgeitems, linewidth)
    for name, value in zip(_PROFILES["default"], given, strict=True):
        if value is None:
            continue
        if value < 0:
            raise ValueError(f"{name} is {value}, but it must be 0 or more")
        changes[name] = int(min(value, sys.maxsize))
    _options.update(changes)


def format_tensor(tensor: Tensor) -> str:
    """The text of `tensor`, under the name of its class if that is the user's own."""
    kind = type(tensor)
    name = "tensor" if kind.__module__.partition(".")[0] == "wick" else kind.__name__
    return _C.format_tensor(tensor, name, *_options.values())
