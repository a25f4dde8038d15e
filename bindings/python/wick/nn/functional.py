"""The layers and losses as functions."""

from wick._C.functional import *  # noqa: F403
