"""Modes, hooks and custom functions from Python."""

import gc
import weakref

import pytest

import wick
from wick.autograd import Function, gradcheck, gradgradcheck
from wick.autograd.function import once_differentiable


def leaf(*values):
    return wick.tensor(values, dtype=wick.float64, requires_grad=True)


def test_modes_work_as_contexts_and_decorators():
    @wick.no_grad
    def bare():
        return wick.is_grad_enabled()

    @wick.inference_mode()
    def generator():
        sent = yield wick.is_grad_enabled(), wick.is_inference_mode_enabled()
        yield sent

    @wick.set_grad_enabled(False)
    def fails():
        raise KeyError(wick.is_grad_enabled())

    running = generator()
    assert not bare() and next(running) == (False, True) and wick.is_grad_enabled()
    assert running.send(5) == 5
    with pytest.raises(KeyError, match="False"):
        fails()
    with wick.set_grad_enabled(False), wick.enable_grad():
        assert (leaf(1) * 2).requires_grad
    assert wick.is_grad_enabled() and not wick.is_inference_mode_enabled()


def test_a_gradient_is_the_same_object_each_time():
    x = leaf(1, 2)
    (x * x).sum().backward()
    assert x.grad is x.grad and x.grad_fn is None and (x * x).grad_fn.name() == "MulBackward0"


def test_grad_with_create_graph_gives_a_gradient_penalty():
    x, w = leaf(1, 2), leaf(3)
    (slope,) = wick.autograd.grad((w * x**2).sum(), x, create_graph=True)
    slope.square().sum().backward(inputs=[w])
    assert w.grad.tolist() == [120] and x.grad is None
    assert wick.autograd.grad(x.sum(), [w], materialize_grads=True)[0].tolist() == [0]


class Mine(Exception):
    pass


def test_an_exception_in_a_hook_arrives_as_itself():
    error, x = Mine(), leaf(1)

    def hook(grad):
        raise error

    with x.register_hook(hook), pytest.raises(Mine) as caught:
        (x * 2).backward()
    assert caught.value is error and wick.is_grad_enabled()
    x.register_hook(lambda grad: grad * 10)
    (x * 2).backward()
    assert x.grad.tolist() == [20]
    x.register_hook(lambda grad: "no")
    with pytest.raises(TypeError, match="str"):
        (x * 2).backward()


class Cube(Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.save_for_backward(x)
        ctx.factor, order = factor, x.argsort()
        ctx.mark_non_differentiable(order)
        return x**3 * factor, order, "text"

    @staticmethod
    def backward(ctx, grad, _order, _text):
        if ctx.factor is Ellipsis:
            raise Mine
        return grad * 3 * ctx.factor * ctx.saved_tensors[0] ** 2, None


def test_a_custom_function_passes_gradcheck_twice_over():
    assert gradcheck(lambda x: Cube.apply(x, 2.0)[0], leaf(1, -2, 3))
    assert gradgradcheck(lambda x: Cube.apply(x, 2.0)[0], leaf(1, -2, 3))


def test_gradcheck_finds_a_wrong_gradient():
    with pytest.raises(RuntimeError, match="Jacobian mismatch"):
        gradcheck(lambda x: x * x.detach(), leaf(1, 2))


class Reverse(Function):
    @staticmethod
    def forward(x):
        return x.view_as(x)

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        return -grad


def test_a_function_may_return_a_view_and_forbid_second_derivatives():
    x = leaf(1, 2)
    (slope,) = wick.autograd.grad(Reverse.apply(x).square().sum(), x, create_graph=True)
    assert slope.tolist() == [-2, -4]
    with pytest.raises(RuntimeError, match="twice"):
        slope.sum().backward()


def test_a_function_that_returns_too_few_gradients_is_named():
    class Short(Function):
        forward = staticmethod(lambda ctx, a, b: a * b)
        backward = staticmethod(lambda ctx, grad: grad)

    with pytest.raises(RuntimeError, match=r"Short\.backward returned 1"):
        Short.apply(leaf(1), leaf(2)).backward()


def test_cycles_through_hooks_and_functions_are_collected():
    class Keeps(Function):
        @staticmethod
        def forward(ctx, x, box):
            ctx.box = box
            return x * 2

    def make():
        x, y, box = leaf(1), leaf(1) * 2, []
        x.register_hook(lambda grad: x)
        y.register_hook(lambda grad: y)
        box.append(Keeps.apply(leaf(1), box))
        return [weakref.ref(tensor) for tensor in (x, y, box[0])]

    references = make()
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_a_hook_that_a_graph_still_needs_survives_collection():
    def make():
        x = leaf(1)
        x.register_hook(lambda grad: seen.append(x.tolist()))
        return x * 2

    seen = []
    loss = make()
    gc.collect()
    loss.backward()
    assert seen == [[1]]


def test_anomaly_detection_ends_with_its_block():
    with wick.autograd.detect_anomaly(), pytest.raises(RuntimeError, match="sqrt returned nan"):
        (leaf(0).sqrt() * 0).backward()
    assert not wick.is_anomaly_enabled()


def test_autocast_runs_products_in_half_and_gives_float32_gradients():
    x, w = wick.ones(2, 3), wick.ones(3, 4, requires_grad=True)
    with wick.autocast("cpu"):
        y = x @ w
        loss = wick.nn.functional.mse_loss(y, wick.zeros(2, 4))
    loss.backward()
    assert (y.dtype, loss.dtype, (x @ w).dtype) == (wick.bfloat16, wick.float32, wick.float32)
    assert wick.equal(w.grad, wick.full((3, 4), 1.5))


def test_the_scaler_skips_a_step_that_overflows():
    w, scaler = wick.ones(1, requires_grad=True), wick.amp.GradScaler("cpu", 4.0, growth_interval=1)
    optimizer = wick.optim.SGD([w], lr=1.0)
    for factor, weight, scale in ((1e38, 1, 2), (3, -2, 4)):
        optimizer.zero_grad()
        scaler.scale(w * factor).backward()
        scaler.step(optimizer)
        scaler.update()
        assert (w.item(), scaler.get_scale()) == (weight, scale)
