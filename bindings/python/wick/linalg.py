"""Norms."""

from wick._C.linalg import *  # noqa: F403
