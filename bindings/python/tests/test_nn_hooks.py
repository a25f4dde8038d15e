"""The hooks around a module's call, and around its part of backward."""

import pytest

import wick
from wick import nn


class Product(nn.Module):
    def forward(self, a, b=1, *, offset=0):
        return a * b + offset


def test_forward_hooks_run_in_order_and_replace_values():
    module = Product()
    module.register_forward_pre_hook(lambda _, args: args[0] + 1)
    module.register_forward_pre_hook(lambda _, args: args[0] * args[1], prepend=True)
    module.register_forward_pre_hook(lambda _, args, kwargs: (args, {"b": 2}), with_kwargs=True)
    module.register_forward_hook(lambda _, args, kwargs, out: out + kwargs["b"], with_kwargs=True)
    with module.register_forward_hook(lambda _, args, out: -out, prepend=True):
        assert module(3, 4) == -24
    assert module(3, 4) == 28


def test_a_hook_may_remove_itself():
    module = Product()
    handle = module.register_forward_hook(lambda *_: handle.remove() or 7)
    assert (module(2), module(2)) == (7, 2)


def test_only_hooks_that_ask_for_it_run_after_an_exception():
    module, seen = Product(), []
    module.register_forward_hook(lambda *_: seen.append("plain"))
    module.register_forward_hook(lambda _, args, out: seen.append(out), always_call=True)
    with pytest.raises(TypeError, match="NoneType"):
        module(None)
    assert seen == [None]


def test_backward_hooks_see_and_replace_gradients():
    module, seen = Product(), []

    def hook(_, grad_inputs, grad_outputs):
        seen.append((grad_inputs[0].item(), grad_inputs[1], grad_outputs[0].item()))
        return grad_inputs[0] + 1, None

    module.register_full_backward_pre_hook(lambda _, grads: (grads[0] * 10,))
    module.register_full_backward_hook(hook)
    x = wick.tensor(2.0, requires_grad=True)
    (module(x, 3) + 2 * module(x, wick.tensor(4.0)) + x).backward()
    assert sorted(seen, key=lambda call: call[0]) == [(30, None, 10), (80, None, 20)]
    assert x.grad.item() == 31 + 81 + 1


def test_a_first_layers_backward_hook_runs_though_its_input_needs_no_gradient():
    layer, seen = nn.Linear(2, 1), []
    layer.register_full_backward_hook(lambda _, *grads: seen.append(grads))
    (layer(wick.ones(2)) * 3).sum().backward()
    [(grad_inputs, (grad_output,))] = seen
    assert grad_inputs == (None,) and grad_output.tolist() == [3]
    assert layer.weight.grad.tolist() == [[3, 3]]


def test_an_old_backward_hook_reads_the_outputs_gradient_and_nothing_else():
    model, seen = nn.Sequential(Product(), nn.ReLU(inplace=True)), []
    model[0].register_backward_hook(lambda _, inputs, outputs: seen.append(outputs[0].tolist()))
    x = wick.tensor([-1.0, 2.0], requires_grad=True)
    model(x).sum().backward()
    assert seen == [[0, 1]]
    model[1].register_backward_hook(lambda _, inputs, outputs: inputs[0])
    with pytest.raises(NotImplementedError, match="register_full_backward_hook"):
        model(x).sum().backward()


def test_a_backward_hooks_exception_arrives_as_itself():
    module = Product()
    module.register_full_backward_hook(lambda *_: {}["absent"])
    with pytest.raises(KeyError, match="absent"):
        module(wick.tensor(2.0, requires_grad=True)).backward()


def test_a_table_of_ones_own_takes_handles_as_in_pytorch():
    hooks = {}
    first, second = (wick.utils.hooks.RemovableHandle(hooks) for _ in range(2))
    hooks.update({first.id: "first", second.id: "second"})
    first.remove()
    assert list(hooks.values()) == ["second"]
