"""The layers' functions beside PyTorch's, on random geometries and in half precision."""

import random

import pytest
from beside_torch import agree, functional, some

import wick

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def random_convolution(rng):
    axes, groups = rng.randint(1, 2), rng.randint(1, 3)
    channels, filters = some(rng, 2, 1, 3)
    kernel, batch = some(rng, axes, 1, 4), some(rng, rng.randint(0, 1), 1, 3)
    options = {"groups": groups, "dilation": some(rng, axes, 1, 3)}
    options |= {"stride": some(rng, axes, 1, 3), "padding": some(rng, axes, 0, 3)}
    name, weight = f"conv{axes}d", [groups * filters, channels, *kernel]
    if rng.random() < 0.4:
        name, weight = f"conv_transpose{axes}d", [groups * channels, filters, *kernel]
        options["output_padding"] = some(rng, axes, 0, 1)
    elif rng.random() < 0.3:
        options |= {"stride": 1, "padding": rng.choice(["same", "valid"])}
    shape = [*batch, groups * channels, *some(rng, axes, 1, 9)]
    return functional(name, **options), shape, weight, [groups * filters]


def random_pooling(rng):
    axes = rng.randint(1, 2)
    shape, kernel = [2, 3, *some(rng, axes, 2, 11)], some(rng, axes, 1, 4)
    window = kernel, some(rng, axes, 1, 4), [rng.randint(0, size // 2) for size in kernel]
    ceil_mode, flag = rng.random() < 0.5, rng.random() < 0.5
    calls = [
        functional(f"max_pool{axes}d", *window, some(rng, axes, 1, 2), ceil_mode, flag),
        functional(f"avg_pool{axes}d", *window, ceil_mode, flag),
        functional(f"adaptive_max_pool{axes}d", some(rng, axes, 1, 12), flag),
        functional(f"adaptive_avg_pool{axes}d", some(rng, axes, 1, 12)),
    ]
    return rng.choice(calls), shape


def random_fold(rng):
    window = some(rng, 2, 1, 3), some(rng, 2, 1, 2), some(rng, 2, 0, 2), some(rng, 2, 1, 3)
    size = some(rng, 2, 2, 7)

    def call(library, images):
        columns = library.nn.functional.unfold(images, *window)
        return columns, library.nn.functional.fold(columns, size, *window)

    return call, [2, 3, *size]


@pytest.mark.parametrize("draw", [random_convolution, random_pooling, random_fold])
def test_random_geometries(draw):
    assert sum(agree(*draw(random.Random(seed))) for seed in range(300)) > 150


def test_none_keeps_a_size_in_adaptive_pooling():
    assert agree(functional("adaptive_avg_pool2d", (None, 2)), [2, 5, 3])
    assert agree(functional("adaptive_max_pool2d", [3, None], True), [2, 5, 3])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 5e-3), ("bfloat16", 4e-2)])
@pytest.mark.parametrize(
    "case",
    [
        (functional("softmax", 1), [3, 5]),
        (functional("log_softmax", 0), [3, 5]),
        (lambda lib, x: lib.nn.functional.cross_entropy(x, lib.tensor([4, 0, 2])), [3, 5]),
        (functional("binary_cross_entropy_with_logits"), [3, 5], [3, 5]),
        (functional("smooth_l1_loss"), [3, 5], [3, 5]),
        (functional("conv1d"), [2, 3, 5], [4, 3, 2], [4]),
        (functional("conv_transpose2d"), [2, 3, 2, 3], [3, 4, 2, 1], [4]),
        (functional("max_pool2d", 2), [2, 3, 5, 4]),
        (functional("avg_pool2d", 3, 2, 1, True), [2, 3, 5, 4]),
        (functional("batch_norm", None, None, training=True), [4, 3, 5]),
        (functional("group_norm", 2), [3, 4, 5]),
        (functional("layer_norm", [5]), [3, 5]),
        (functional("rms_norm", [5]), [3, 5]),
        (functional("scaled_dot_product_attention", is_causal=True), [2, 3], [4, 3], [4, 5]),
        (
            lambda lib, x, h, c, *w: lib.lstm_cell(x, (h, c), *w),
            [2, 5],
            [2, 3],
            [2, 3],
            [12, 5],
            [12, 3],
        ),
        (lambda lib, *tensors: lib.gru_cell(*tensors), [2, 5], [2, 3], [9, 5], [9, 3], [9], [9]),
    ],
)
def test_half_precision(case, dtype, tolerance):
    assert agree(*case, dtype=dtype, tolerance=tolerance)


def test_a_packed_lstm_with_projections():
    def call(library, sequences, h, c, *params):
        lengths, settings = library.tensor([2, 4, 1]), (True, 2, 0.0, True, True)
        if library is wick:
            data, sizes, order, _ = wick._C.rnn.pack_padded_sequence(
                sequences, lengths, False, False
            )
            return tuple(
                wick.lstm(data, (h, c), params, *settings, batch_sizes=sizes, sorted_indices=order)
            )
        data, sizes, order, inverse = torch.nn.utils.rnn.pack_padded_sequence(
            sequences, lengths, False, False
        )
        output, h, c = torch.lstm(data, sizes, (h[:, order], c[:, order]), params, *settings)
        return output, h[:, inverse], c[:, inverse]

    cells = [([20, below], [20, 2], [20], [20], [2, 5]) for below in (6, 6, 4, 4)]
    assert agree(
        call, [4, 3, 6], [4, 3, 2], [4, 3, 5], *(shape for cell in cells for shape in cell)
    )
