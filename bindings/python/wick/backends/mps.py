"""Whether "mps" works here. Scripts choose the device by either question, so both mean that."""

from wick.mps import is_available

__all__ = ["is_available", "is_built"]

is_built = is_available
