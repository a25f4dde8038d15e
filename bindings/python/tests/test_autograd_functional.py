"""Jacobians, Hessians and their products with vectors, beside PyTorch's."""

import pytest
from beside_torch import agree

import wick


def pair(a, b):
    return (a.sin() @ b).square(), a.detach().sum() + b.exp()


def scalar(a, b):
    return (a.sin() @ b).pow(3).sum()


def flat(value):
    return sum(map(flat, value), ()) if isinstance(value, tuple) else (value,)


def tied(results, *inputs):
    return tuple(result + 0 * sum(x.sum() for x in inputs) for result in flat(results))


CALLS = {
    "jacobian": lambda f, a, b, **options: f.jacobian(pair, (a, b), **options),
    "jacobian of one": lambda f, a, b, **options: f.jacobian(lambda x: x * x @ b, a, **options),
    "hessian": lambda f, a, b, **options: f.hessian(scalar, (a, b), **options),
    "linear hessian": lambda f, a, b, **options: f.hessian(lambda x: x @ b, b, **options),
    "vjp": lambda f, a, b, **options: f.vjp(pair, (a, b), (a[:, 0], b), **options),
    "vjp of a scalar": lambda f, a, b, **options: f.vjp(scalar, (a, b), **options),
    "jvp": lambda f, a, b, **options: f.jvp(pair, (a, b), (a.cos(), b), **options),
    "constant jvp": lambda f, a, b, **options: f.jvp(lambda x: a.detach(), b, b, **options),
    "vhp": lambda f, a, b, **options: f.vhp(scalar, (a, b), (a.cos(), b), **options),
    "hvp": lambda f, a, b, **options: f.hvp(scalar, (a, b), (a.cos(), b), **options),
}


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_derivatives_and_their_own_gradients_are_pytorchs(name, create_graph):
    def call(library, a, b):
        return tied(CALLS[name](library.autograd.functional, a, b, create_graph=create_graph), a, b)

    assert agree(call, (2, 3), (3,))


def test_misuse_is_named():
    f, a, b = wick.autograd.functional, wick.ones(2, 3), wick.ones(3)
    with pytest.raises(RuntimeError, match="does not depend"):
        f.jacobian(pair, (a, b), strict=True)
    with pytest.raises(RuntimeError, match="one element"):
        f.hessian(wick.sin, b)
    with pytest.raises(RuntimeError, match="v can be left out only"):
        f.vjp(wick.sin, b)
    with pytest.raises(RuntimeError, match=r"must have \[\[3\]\]"):
        f.jvp(wick.sin, b, a)
    with wick.no_grad():
        assert f.jacobian(wick.square, b).tolist() == (2 * wick.eye(3)).tolist()
