"""Making one call in wick and in PyTorch, and comparing results and gradients."""

import numpy as np
import pytest

import wick

torch = pytest.importorskip("torch")


def results_of(library, call, arrays, dtype):
    """The outputs of `call(library, *tensors)` and the gradients of a fixed function of them."""
    tensors = [library.tensor(array).to(getattr(library, dtype)) for array in arrays]
    outputs = call(library, *(tensor.requires_grad_() for tensor in tensors))
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    total = 0
    for output in outputs:
        if output.requires_grad:
            weights = np.cos(np.arange(output.numel())).reshape(output.shape)
            total = total + (output.double() * library.tensor(weights)).sum()
    total.backward()
    return outputs + [tensor.grad for tensor in tensors]


def agree(call, *shapes, dtype="float64", tolerance=1e-9):
    """Both refuse the call, or give the same results. Returns whether they gave any."""
    rng = np.random.default_rng(0)
    arrays = [rng.integers(-1000, 1000, shape) / 1024 for shape in shapes]
    try:
        expected = results_of(torch, call, arrays, dtype)
    except (RuntimeError, ValueError, IndexError):
        with pytest.raises(RuntimeError):
            results_of(wick, call, arrays, dtype)
        return False
    for got, want in zip(results_of(wick, call, arrays, dtype), expected, strict=True):
        assert str(got.dtype).split(".")[-1] == str(want.dtype).split(".")[-1]
        got, want = got.detach().double().numpy(), want.detach().double().numpy()
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    return True


def functional(name, *args, **kwargs):
    return lambda library, *tensors: getattr(library.nn.functional, name)(*tensors, *args, **kwargs)


def some(rng, axes, low, high):
    return [rng.randint(low, high) for _ in range(axes)]
