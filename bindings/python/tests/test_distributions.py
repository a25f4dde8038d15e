"""Distributions against PyTorch's, and assert_close."""

import pytest
import torch

import wick

MAKERS = {
    "Normal": (lambda d, a, b: d.Normal(a, b), [0.3, -1.0, 2.0]),
    "Uniform": (lambda d, a, b: d.Uniform(-a, b + 2), [0.3, 0.0, 2.0]),
    "Bernoulli probs": (lambda d, a, b: d.Bernoulli(a * b), [1.0, 0.0, 1.0]),
    "Bernoulli logits": (lambda d, a, b: d.Bernoulli(logits=a - b), [1.0, 0.0, 1.0]),
    "Categorical probs": (lambda d, a, b: d.Categorical(a * b), [[2], [0], [1]]),
    "Categorical logits": (lambda d, a, b: d.Categorical(logits=a - b), [2, 0]),
    "Independent": (lambda d, a, b: d.Independent(d.Normal(a, b), 1), [0.3, -1.0, 2.0]),
}


def parameters(library):
    a = library.tensor([[0.1, 0.5, 0.9], [0.7, 0.2, 0.4]], requires_grad=True)
    return a, library.tensor([0.3, 0.6, 0.8], requires_grad=True)


@pytest.mark.parametrize("name", MAKERS)
def test_densities_divergences_and_their_gradients(name):
    make, value = MAKERS[name]

    def results(library):
        d, (a, b) = library.distributions, parameters(library)
        p, q = make(d, a, b), make(d, a * 1.1, b * 1.1)
        found = [p.log_prob(library.tensor(value)), p.entropy(), d.kl_divergence(p, q)]
        found += library.autograd.grad(sum(x.sum() for x in found), (a, b))
        return [x.detach().numpy() for x in found], tuple(p.sample((4, 5)).shape)

    wick.testing.assert_close(results(wick), results(torch), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", MAKERS)
def test_samples_have_the_entropy_of_their_distribution(name):
    wick.manual_seed(0)
    p = MAKERS[name][0](wick.distributions, *parameters(wick))
    sample = p.sample((20000,))
    assert not sample.requires_grad
    wick.testing.assert_close(-p.log_prob(sample).mean(0), p.entropy(), rtol=0, atol=0.04)


def test_invalid_parameters_and_values_are_refused():
    d = wick.distributions
    for misuse in (
        lambda: d.Normal(0, 0),
        lambda: d.Categorical(wick.tensor([0.5, float("nan")])),
        lambda: d.Categorical(wick.ones(2)).log_prob(wick.tensor(2)),
        lambda: d.Bernoulli(1.5),
        lambda: d.Uniform(1, 0),
    ):
        with pytest.raises(ValueError, match="invalid values"):
            misuse()


def test_assert_close_says_where_and_how_things_differ():
    x = wick.tensor([1.0, 2.0])
    wick.testing.assert_close({"a": [x, 3]}, {"a": [x + 1e-7, 3]})
    for other, text in (
        ({"a": x + wick.tensor([0, 0.5])}, r"(?s)1 / 2.*0\.5 at index \(1,\).*\['a'\]"),
        ({"a": x * float("nan")}, "2 / 2"),
        ({"a": x.double()}, "dtype"),
        ({"a": x[:1]}, "shape"),
        ({"b": x}, "keys"),
    ):
        with pytest.raises(AssertionError, match=text):
            wick.testing.assert_close({"a": x}, other)


def test_a_distribution_of_ones_own_is_written_as_for_pytorch():
    def described(library):
        distributions = library.distributions

        class Point(distributions.Distribution):
            def __init__(self, place, shift):
                self.place, _ = distributions.utils.broadcast_all(place, shift)
                super().__init__(self.place.shape[:-1], validate_args=False)

            @property
            def event_shape(self):
                return self.place.shape[-1:]

        point = Point(library.zeros(3), library.zeros(2, 1))
        whole = distributions.Independent(distributions.Normal(point.place + 2, 1), 1)
        return point._batch_shape, point.event_shape, whole.mode.tolist(), repr(whole)

    assert described(wick) == described(torch)
