"""Kullback-Leibler divergences between pairs of distributions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import wick
from wick import Tensor
from wick._C.functional import logsigmoid
from wick.distributions.bernoulli import Bernoulli
from wick.distributions.categorical import Categorical
from wick.distributions.distribution import Distribution
from wick.distributions.independent import Independent
from wick.distributions.normal import Normal
from wick.distributions.uniform import Uniform

_Divergence = Callable[[Any, Any], Tensor]
_divergences: dict[tuple[type, ...], _Divergence] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Divergence], _Divergence]:
    """A decorator that teaches `kl_divergence` a pair of classes."""

    def register(function: _Divergence) -> _Divergence:
        _divergences[type_p, type_q] = function
        return function

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """KL(p || q), for each pair in their batches."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _divergences:
            return _divergences[pair](p, q)
    raise NotImplementedError(f"wick has no KL({type(p).__name__} || {type(q).__name__})")


def _terms(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """p log(p / q), which is 0 where p is, and else infinite where q is 0."""
    is_finite = (p > 0) & (q > 0)
    return wick.where((q == 0) & (p > 0), math.inf, p * wick.where(is_finite, log_ratio, 0))


@register_kl(Normal, Normal)
def _normal_normal(p: Normal, q: Normal) -> Tensor:
    ratio = (p.scale / q.scale).square()
    return 0.5 * (ratio + ((p.loc - q.loc) / q.scale).square() - 1 - ratio.log())


@register_kl(Categorical, Categorical)
def _categorical_categorical(p: Categorical, q: Categorical) -> Tensor:
    return _terms(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli_bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = _terms(p.probs, q.probs, logsigmoid(p.logits) - logsigmoid(q.logits))
    return ones + _terms(1 - p.probs, 1 - q.probs, logsigmoid(-p.logits) - logsigmoid(-q.logits))


@register_kl(Uniform, Uniform)
def _uniform_uniform(p: Uniform, q: Uniform) -> Tensor:
    return wick.where((q.low > p.low) | (q.high < p.high), math.inf, q.entropy() - p.entropy())


@register_kl(Uniform, Normal)
def _uniform_normal(p: Uniform, q: Normal) -> Tensor:
    spread = (p.variance + (p.mean - q.loc).square()) / q.variance
    return q.entropy() - p.entropy() + 0.5 * (spread - 1)


@register_kl(Independent, Independent)
def _independent_independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("KL needs both to reinterpret the same number of dimensions")
    return p._sum_over_event(kl_divergence(p.base_dist, q.base_dist))
