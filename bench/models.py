"""The models that steps.py times, in either library. `scale` multiplies the batch or length."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple


class Task(NamedTuple):
    model: Any
    input_shape: tuple[int, ...]
    target_shape: tuple[int, ...]
    classes: int = 0  # 0 for regression
    vocabulary: int = 0  # if the inputs are tokens
    optimizer: str = "Adam"
    multiplications: int = 0  # that a step's products need, where those are most of its work


def chain(t: Any, widths: tuple[int, ...], activation: str = "ReLU") -> list[Any]:
    layers = []
    for before, after in pairwise(widths):
        layers += [t.nn.Linear(before, after), getattr(t.nn, activation)()]
    return layers[:-1]


def applying(t: Any, function: Callable[..., Any], *parts: Any) -> Any:
    """A module that computes `function(x, *parts)`."""
    module = t.nn.Module()
    module.parts = t.nn.ModuleList(parts)
    module.forward = lambda x: function(x, *parts)
    return module


def last_step(t: Any, recurrent: Any, width: int) -> Any:
    return applying(
        t, lambda x, rnn, head: head(rnn(x)[0][:, -1]), recurrent, t.nn.Linear(width, 1)
    )


def tiny_mlp(t: Any, scale: int) -> Task:
    return Task(t.nn.Sequential(*chain(t, (2, 5, 5, 2))), (51 * scale, 2), (51 * scale,), 2)


def table_mlp(t: Any, scale: int) -> Task:
    first, relu, last = chain(t, (12, 512, 4))
    model = t.nn.Sequential(first, relu, t.nn.Dropout(0.4), last, t.nn.Softmax(dim=1))
    return Task(model, (32 * scale, 12), (32 * scale,), 4, optimizer="AdamW")


def image_mlp(t: Any, scale: int) -> Task:
    model = t.nn.Sequential(*chain(t, (784, 512, 256, 10)))
    each = 2 * 784 * 512 + 3 * (512 * 256 + 256 * 10)  # the input needs no gradient
    return Task(model, (128 * scale, 784), (128 * scale,), 10, multiplications=128 * scale * each)


def deep_lstm(t: Any, scale: int) -> Task:
    lstm = t.nn.LSTM(1, 12, num_layers=8, dropout=0.2, batch_first=True)
    return Task(last_step(t, lstm, 12), (195, 10 * scale, 1), (195, 1))


def wide_lstm(t: Any, scale: int) -> Task:
    lstm = t.nn.LSTM(64, 256, num_layers=2, dropout=0.2, batch_first=True)
    work = 64 * 64 * scale * 1024 * (2 * 64 + 3 * 3 * 256)
    return Task(last_step(t, lstm, 256), (64, 64 * scale, 64), (64, 1), multiplications=work)


def convnet(t: Any, scale: int) -> Task:
    layers = []
    for before, after in ((1, 32), (32, 64)):
        convolution = t.nn.Conv2d(before, after, 3, padding=1, bias=False)
        layers += [convolution, t.nn.BatchNorm2d(after), t.nn.ReLU(), t.nn.MaxPool2d(2)]
    model = t.nn.Sequential(*layers, t.nn.Flatten(), *chain(t, (3136, 128, 10)))
    work = 64 * scale * (2 * 28 * 28 * 32 * 9 + 3 * (14 * 14 * 64 * 32 * 9 + 3136 * 128 + 128 * 10))
    return Task(model, (64 * scale, 1, 28, 28), (64 * scale,), 10, multiplications=work)


def small_gpt(t: Any, scale: int) -> Task:
    def attend(x: Any, norm: Any, project: Any, merge: Any) -> Any:
        heads = [
            part.unflatten(2, (4, 32)).transpose(1, 2) for part in project(norm(x)).chunk(3, 2)
        ]
        mixed = t.nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        return x + merge(mixed.transpose(1, 2).flatten(2))

    layers = [t.nn.Embedding(256, 128)]
    for _ in range(4):
        parts = t.nn.LayerNorm(128), t.nn.Linear(128, 384), t.nn.Linear(128, 128)
        inner = t.nn.Sequential(t.nn.LayerNorm(128), *chain(t, (128, 512, 128), "GELU"))
        layers += [applying(t, attend, *parts), applying(t, lambda x, f: x + f(x), inner)]
    model = t.nn.Sequential(*layers, t.nn.LayerNorm(128), t.nn.Linear(128, 256), t.nn.Flatten(0, 1))
    each = 3 * 128 * (4 * (12 * 128 + 128 * scale) + 256)  # the mask hides half of attention
    return Task(model, (16, 128 * scale), (2048 * scale,), 256, 256, "AdamW", 2048 * scale * each)


def odd_mlp(t: Any, scale: int) -> Task:
    model = t.nn.Sequential(*chain(t, (77, 301, 77, 13), "Tanh"))
    return Task(model, (93 * scale, 77), (93 * scale,), 13)


def odd_gru(t: Any, scale: int) -> Task:
    gru = t.nn.GRU(19, 77, num_layers=2, bidirectional=True, batch_first=True)
    return Task(last_step(t, gru, 154), (37, 41 * scale, 19), (37, 1))


def conv1d_net(t: Any, scale: int) -> Task:
    nn = t.nn
    model = nn.Sequential(
        *(nn.Conv1d(7, 37, 5, padding=2), nn.GroupNorm(1, 37), nn.GELU()),
        *(nn.Conv1d(37, 77, 3, stride=2), nn.BatchNorm1d(77), nn.ReLU()),
        *(nn.Conv1d(77, 77, 3, dilation=2), nn.ReLU(), nn.AdaptiveAvgPool1d(1)),
        *(nn.Flatten(), nn.Linear(77, 5)),
    )
    return Task(model, (29, 7, 301 * scale), (29,), 5)


def depthwise_net(t: Any, scale: int) -> Task:
    nn = t.nn
    layers = [nn.Conv2d(3, 24, 3, stride=2, padding=1), nn.BatchNorm2d(24), nn.ReLU6()]
    for before, after, stride in ((24, 45, 1), (45, 77, 2)):
        layers += [nn.Conv2d(before, before, 3, stride, 1, groups=before), nn.ReLU6()]
        layers += [nn.Conv2d(before, after, 1), nn.InstanceNorm2d(after), nn.SiLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(77, 11))
    return Task(model, (23 * scale, 3, 45, 45), (23 * scale,), 11)


def encoder(t: Any, scale: int) -> Task:
    layers = [t.nn.TransformerEncoderLayer(77, 7, 203, batch_first=True) for _ in range(2)]
    model = t.nn.Sequential(*layers, applying(t, lambda x: x.mean(1)), t.nn.Linear(77, 3))
    return Task(model, (19, 53 * scale, 77), (19,), 3)


MODELS: dict[str, Callable[[Any, int], Task]] = {
    build.__name__: build
    for build in (
        *(tiny_mlp, table_mlp, deep_lstm, image_mlp, wide_lstm, convnet, small_gpt),
        *(odd_mlp, odd_gru, conv1d_net, depthwise_net, encoder),
    )
}
