"""Layers and losses."""

from wick.nn import functional as functional
