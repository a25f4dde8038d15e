"""Probability distributions to sample from and differentiate through."""

from typing import Any

from wick.distributions.bernoulli import Bernoulli
from wick.distributions.categorical import Categorical
from wick.distributions.distribution import Distribution
from wick.distributions.independent import Independent
from wick.distributions.kl import kl_divergence, register_kl
from wick.distributions.normal import Normal
from wick.distributions.uniform import Uniform
from wick.errors import _missing

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Independent",
    "Normal",
    "Uniform",
    "kl_divergence",
    "register_kl",
]


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
