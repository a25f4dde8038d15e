"""Each layer beside PyTorch's: how it prints, its state, its outputs and its gradients."""

import copy
import importlib
import pickle
import pkgutil

import numpy as np
import pytest

import wick
from wick import nn

torch = pytest.importorskip("torch")

ROWS, SIGNAL, IMAGES, VOLUMES, STEPS = (5, 4), (3, 4, 7), (3, 4, 6, 8), (2, 4, 3, 5, 6), (5, 3, 4)


def case(name, *inputs, args=(), **options):
    return pytest.param(name, args, options, inputs, id=f"{name}{args}{options or ''}")


ACTIVATIONS = """Identity ReLU ReLU6 SELU SiLU Mish Hardswish LeakyReLU ELU CELU Hardtanh Sigmoid
    Tanh LogSigmoid Softsign Tanhshrink GELU Softplus Hardshrink Softshrink PReLU GLU Softmax2d
    Flatten"""
CASES = [
    *(case(name, IMAGES) for name in ACTIVATIONS.split()),
    *(case(name, ROWS, inplace=True) for name in ("ReLU", "ReLU6", "ELU", "Hardswish")),
    *(case(name, IMAGES, dim=2) for name in ("Softmax", "LogSoftmax", "Softmin")),
    *(case(f"Dropout{d}", x, p=1.0) for d, x in (("", ROWS), ("1d", SIGNAL), ("3d", VOLUMES))),
    *(
        case(f"{kind}Pad{dims}d", shape, args=(2,))
        for kind in ("Zero", "Reflection", "Replication", "Circular")
        for dims, shape in enumerate((SIGNAL, IMAGES, VOLUMES), 1)
    ),
    *(
        case(f"{kind}Pool{dims}d", shape, args=(3,))
        for kind in ("Max", "Avg", "AdaptiveMax", "AdaptiveAvg")
        for dims, shape in enumerate((SIGNAL, IMAGES, VOLUMES), 1)
    ),
    *(
        case(f"{kind}Norm{dims}d", shape, args=(4,))
        for kind in ("Batch", "Instance")
        for dims, shape in enumerate((SIGNAL, IMAGES, VOLUMES), 1)
    ),
    case("Threshold", ROWS, args=(0.1, 7)),
    case("ConstantPad2d", IMAGES, args=((1, 0, 2, 3), 1.5)),
    case("Linear", SIGNAL, args=(7, 2), bias=False),
    case("Bilinear", ROWS, (5, 3), args=(4, 3, 2)),
    case("Conv1d", SIGNAL, args=(4, 6, 4), padding="same", padding_mode="circular"),
    case("Conv2d", IMAGES, args=(4, 6, (3, 2), 2, (1, 2), 2, 2, False, "reflect")),
    case(
        "Conv3d", VOLUMES, args=(4, 6, (2, 3, 1), (1, 2, 1), 1), groups=2, padding_mode="circular"
    ),
    case("ConvTranspose3d", VOLUMES, args=(4, 2, (2, 3, 1), 2, (1, 0, 0), 1)),
    case("ConvTranspose1d", SIGNAL, args=(4, 2, 3, 2, 1, 1)),
    case("ConvTranspose2d", IMAGES, args=(4, 2, (3, 2)), groups=2, bias=False),
    case("MaxPool2d", IMAGES, args=(3, 2, 1), return_indices=True, ceil_mode=True),
    case("AdaptiveAvgPool2d", IMAGES, args=((None, 3),)),
    case("BatchNorm1d", ROWS, args=(4,), momentum=None, affine=False),
    case("BatchNorm2d", IMAGES, args=(4,), track_running_stats=False),
    case("InstanceNorm1d", (4, 7), args=(4,), affine=True, track_running_stats=True),
    case("LayerNorm", IMAGES, args=([6, 8],), bias=False),
    case("RMSNorm", ROWS, args=(4,)),
    case("GroupNorm", IMAGES, args=(2, 4)),
    case("Unflatten", IMAGES, args=(3, (2, 4))),
    case("Unfold", IMAGES, args=((2, 3),), stride=2),
    case("Fold", (3, 4, 6), args=((3, 4), 2)),
    case("PixelShuffle", IMAGES, args=(2,)),
    case("PixelUnshuffle", IMAGES, args=(2,)),
    case("Upsample", IMAGES, scale_factor=2, mode="bilinear"),
    case("UpsamplingNearest2d", IMAGES, size=(7, 9)),
    case("UpsamplingBilinear2d", IMAGES, scale_factor=(2, 1.5)),
    case("CosineSimilarity", ROWS, ROWS),
    case("PairwiseDistance", ROWS, ROWS, p=1, keepdim=True),
    case("PoissonNLLLoss", ROWS, ROWS, reduction="sum"),
    case("SmoothL1Loss", ROWS, ROWS, beta=0.3),
    case("TripletMarginLoss", ROWS, ROWS, ROWS, margin=2, swap=True),
    case("RNN", STEPS, args=(4, 2, 2, "relu"), bias=False),
    case("GRU", STEPS, args=(4, 2), batch_first=True),
    case("LSTM", STEPS, args=(4, 6, 2), bidirectional=True, proj_size=2),
    case("RNNCell", ROWS, (5, 3), args=(4, 3), nonlinearity="relu"),
    case("GRUCell", ROWS, args=(4, 3), bias=False),
    case("LSTMCell", ROWS, args=(4, 3)),
    case("MultiheadAttention", STEPS, (6, 3, 2), (6, 3, 4), args=(4, 2), kdim=2, add_bias_kv=True),
    case("Transformer", STEPS, (2, 3, 4), args=(4, 2, 2, 2, 6, 0.0, "gelu"), norm_first=True),
]


def flattened(value):
    return [t for item in value for t in flattened(item)] if isinstance(value, tuple) else [value]


def assert_close(ours, theirs):
    for got, want in zip(ours, theirs, strict=True):
        got, want = got.detach().numpy(), want.detach().numpy()
        np.testing.assert_allclose(got, want, rtol=1e-8, atol=1e-10, strict=True)


def load_into(theirs, ours):
    theirs.load_state_dict({k: torch.tensor(v.numpy()) for k, v in ours.state_dict().items()})


def trained_once(library, layer, arrays):
    """The outputs of a training call, the gradients, the state, and an evaluation's outputs."""
    inputs = [library.tensor(array, requires_grad=True) for array in arrays]
    outputs = flattened(layer(*(x.clone() for x in inputs)))
    sum(output.double().sin().sum() for output in outputs).backward()
    grads = [tensor.grad for tensor in (*inputs, *layer.parameters())]
    evaluated = flattened(layer.eval()(*(x.clone() for x in inputs)))
    return [*outputs, *grads, *layer.state_dict().values(), *evaluated]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "args", "options", "shapes"), CASES)
def test_layer_matches_pytorch(name, args, options, shapes):
    ours = getattr(nn, name)(*args, **options).double()
    theirs = getattr(torch.nn, name)(*args, **options).double()
    ours = pickle.loads(pickle.dumps(copy.deepcopy(ours)))
    assert repr(ours) == repr(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert ours.state_dict()._metadata == theirs.state_dict()._metadata
    load_into(theirs, ours)
    generator = np.random.default_rng(0)
    arrays = [generator.normal(size=shape) for shape in shapes]
    assert_close(trained_once(wick, ours, arrays), trained_once(torch, theirs, arrays))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (50, 400)),
        ("Bilinear", (9, 4, 400)),
        ("ConvTranspose2d", (4, 400, 2)),
        ("Embedding", (50, 40, 3)),
        ("GRU", (5, 200)),
        ("BatchNorm1d", (5,)),
        ("PReLU", (3, 0.5)),
        ("MultiheadAttention", (64, 2)),
    ],
)
def test_layers_start_and_restart_with_pytorchs_spread(name, args):
    wick.manual_seed(0)
    torch.manual_seed(0)
    ours, theirs = getattr(nn, name)(*args), getattr(torch.nn, name)(*args)
    want = [float(value.float().square().mean()) for value in theirs.state_dict().values()]
    for _ in range(2):
        got = [float(value.float().square().mean()) for value in ours.state_dict().values()]
        assert got == pytest.approx(want, rel=0.25)
        for value in ours.state_dict().values():
            value.fill_(9)
        for layer in reversed(list(ours.modules())):
            getattr(layer, layer._reset)()


def test_hardsigmoid_has_a_slope_of_exactly_a_sixth():  # PyTorch rounds it to float32
    x = wick.tensor([-4, 0, 4], dtype=wick.float64, requires_grad=True)
    y = nn.Hardsigmoid()(x)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([0, 0.5, 1], [0, 1 / 6, 0])


def test_a_constructor_calls_a_subclasss_initialiser():
    class Ones(nn.Linear):
        def reset_parameters(self):
            nn.init.ones_(self.weight)

    assert Ones(2, 1).weight.tolist() == [[1, 1]]


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
def test_recurrent_layers_take_packed_sequences(name):
    ours = getattr(nn, name)(2, 3, 2, bidirectional=True, batch_first=True).double()
    theirs = getattr(torch.nn, name)(2, 3, 2, bidirectional=True, batch_first=True).double()
    load_into(theirs, ours)
    generator = np.random.default_rng(1)
    arrays = [generator.normal(size=(length, 2)) for length in (2, 5, 1)]
    start = generator.normal(size=(4, 3, 3))

    def run(library, layer):
        rnn, state = library.nn.utils.rnn, library.tensor(start)
        packed = rnn.pack_sequence([library.tensor(a) for a in arrays], enforce_sorted=False)
        output, last = layer(packed.to("cpu"), (state, -state) if name == "LSTM" else state)
        padded = rnn.pad_packed_sequence(output, True, -1, total_length=6)
        return [*output, *flattened(last), *padded, *rnn.unpack_sequence(output)]

    assert_close(run(wick, ours), run(torch, theirs))


def test_an_embedding_from_pretrained_rows_is_frozen_and_keeps_its_padding_row():
    layer = nn.Embedding.from_pretrained(wick.tensor([[1.0, 2], [3, 4]]), padding_idx=-1)
    assert layer(wick.tensor([1])).tolist() == [[3, 4]]
    assert not layer.weight.requires_grad
    assert repr(layer) == "Embedding(2, 2, padding_idx=1)"


def test_a_transposed_convolution_reaches_the_size_it_is_asked_for():
    layer, images = nn.ConvTranspose2d(1, 1, 3, stride=2, padding=1), wick.ones(1, 1, 3, 4)
    assert layer(images, output_size=(1, 1, 6, 7)).shape == (1, 1, 6, 7)
    with pytest.raises(ValueError, match=r"not in \[7, 8\]"):
        layer(images, output_size=(6, 9))


def test_the_old_arguments_of_a_loss_choose_its_reduction():
    assert nn.MSELoss(size_average=False).reduction == "sum"
    assert nn.BCELoss(size_average=False, reduce=False).reduction == "none"
    assert nn.L1Loss(reduce=True, reduction="sum").reduction == "mean"
    x = wick.ones(3)
    assert nn.functional.l1_loss(x, -x, size_average=False).item() == 6
    assert nn.functional.l1_loss(x, -x, reduce=False, reduction="sum").shape == (3,)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("norm", "options"),
    [("weight_norm", {"dim": 1}), ("weight_norm", {"dim": None}), ("spectral_norm", {})],
)
def test_weight_norms_match_pytorch(norm, options):
    ours, theirs = (
        getattr(module.utils, norm)(module.ConvTranspose1d(4, 2, 3).double(), **options)
        for module in (nn, torch.nn)
    )
    assert list(ours.state_dict()) == list(theirs.state_dict())
    load_into(theirs, ours)
    arrays = [np.random.default_rng(2).normal(size=SIGNAL)]
    assert_close(trained_once(wick, ours, arrays), trained_once(torch, theirs, arrays))
    getattr(nn.utils, f"remove_{norm}")(ours)
    getattr(torch.nn.utils, f"remove_{norm}")(theirs)
    assert_close(ours.parameters(), theirs.parameters())


def test_parameters_go_to_a_vector_and_back_and_their_gradients_are_clipped():
    layer = nn.Linear(2, 1)
    nn.utils.vector_to_parameters(wick.tensor([2.0, 3, 6]), layer.parameters())
    assert (layer.weight.tolist(), layer.bias.tolist()) == ([[2, 3]], [6])
    (nn.utils.parameters_to_vector(layer.parameters()).square().sum() / 2).backward()
    assert nn.utils.clip_grad_norm_(layer.parameters(), 3.5).item() == pytest.approx(7)
    nn.utils.clip_grad_value_(layer.bias, 2)
    assert layer.weight.grad.tolist()[0] == pytest.approx([1, 1.5])
    assert layer.bias.grad.tolist() == [2]
    with pytest.raises(ValueError, match=r"need \[3\]"):
        nn.utils.vector_to_parameters(wick.zeros(4), layer.parameters())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Conv2d(3, 4, 1, groups=2), "divisible"),
        (lambda: nn.Conv2d(1, 1, 1, stride=2, padding="same"), "stride of 1"),
        (lambda: nn.ConvTranspose1d(1, 1, 1, padding_mode="reflect"), "padding_mode"),
        (lambda: nn.Conv1d(1, 1, 1, padding_mode="constant"), r"zeros\|reflect"),
        (lambda: nn.RNN(2, 3, nonlinearity="sigmoid"), r"nonlinearity: tanh\|relu"),
        (lambda: nn.Dropout(1.5), "between 0 and 1"),
        (lambda: nn.GRU(2, 3, proj_size=1), "only an LSTM"),
        (lambda: nn.BatchNorm2d(3)(wick.ones(2, 3, 4)), "expected 4D"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_number_is_not_taken_for_a_flag_nor_a_flag_for_a_number():
    with pytest.raises(TypeError, match="batch_first must be a bool"):
        nn.LSTM(2, 3, batch_first=1)
    with pytest.raises(TypeError, match="dim must be an int"):
        nn.Softmax(True)


def test_initialisers_have_their_old_names_and_count_fans():
    weight = nn.Conv2d(3, 5, (2, 4)).weight
    assert nn.init.constant(weight, 2).sum().item() == 240
    assert nn.init._calculate_fan_in_and_fan_out(weight) == (24, 40)


def test_every_public_class_is_listed_under_its_file():
    found = {"Buffer", "DataParallel", "Parameter"}
    for file in pkgutil.iter_modules(nn.modules.__path__):
        if not file.name.startswith("_"):
            module = getattr(nn.modules, file.name)
            for name, value in vars(module).items():
                is_own = isinstance(value, type) and value.__module__ == module.__name__
                if is_own and name[0] != "_" and hasattr(torch.nn, name):
                    assert getattr(nn, name) is value
                    found.add(name)
    assert found == {name for name in dir(nn) if name[0].isupper()}


def test_what_wick_lacks_is_named():
    for path in ("nn.CTCLoss", "nn.functional.ctc_loss", "nn.init.sparse_", "nn.utils.prune"):
        module, _, name = f"wick.{path}".rpartition(".")
        with pytest.raises(AttributeError, match=f"{path} does not exist"):
            getattr(importlib.import_module(module), name)


def test_the_functions_that_work_in_place_are_pytorchs():
    names = {name for name in dir(nn.functional) if name[-1] == "_" and name[0] != "_"}
    assert "relu_" in names
    assert names <= set(dir(torch.nn.functional))
