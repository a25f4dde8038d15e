"""The Mojo package as its users meet it."""

from std.ffi import external_call
from std.python import Python
from std.tempfile import TemporaryDirectory
from std.testing import (
    TestSuite,
    assert_almost_equal,
    assert_equal,
    assert_false,
    assert_raises,
    assert_true,
)

import wick
from misuse_gen import TENSOR_TAKERS, call_all
from wick import Tensor, nn, optim, train
from wick._call import Handle


def floats(
    values: List[Float32], shape: wick.Ints = wick.Ints()
) raises -> Tensor:
    return wick.tensor(values, shape)


def assert_values(got: Tensor, expected: List[Float32]) raises:
    assert_equal(got.to_list[DType.float32](), expected)


def memory_in_use() raises -> Int:
    return wick.device_info("cpu").memory_in_use


def network() raises -> nn.Module:
    return nn.Sequential([nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2)])


def sides_of(points: Tensor) raises -> Tensor:
    return (points.select(1, 0) > points.select(1, 1)).to(dtype=DType.int64)


def test_operators_methods_and_indexing() raises:
    var x = floats([1, 2, 3, 4, 5, 6], [2, 3])
    assert_equal(x.shape(), [2, 3])
    assert_equal(x.dtype(), DType.float32)
    assert_equal(x.device(), "cpu")
    assert_values(1 - x * 2 / 0.5, [-3, -7, -11, -15, -19, -23])
    assert_values(x @ x.t(), [14, 32, 32, 77])
    assert_values(x.sum(0), [5, 7, 9])
    assert_values(x.`var`([1], unbiased=True), [1, 1])
    assert_values(x[-1, 0], [4])
    assert_values(x[1:, ::2], [4, 6])
    assert_values(x[by=x > 4], [5, 6])
    var values, places = x.topk(1, largest=False)
    assert_values(wick.cat([values, places]), [1, 4, 0, 0])
    assert_equal(String(x[0]), "tensor([1., 2., 3.])")
    assert_equal(wick.arange_to(3).dtype(), DType.int64)


def test_a_copy_is_the_same_tensor_and_outlives_the_original() raises:
    var original = floats([1, 2])
    var copy, separate = original, original.clone()
    original += 1
    _ = original^
    assert_values(copy, [2, 3])
    assert_values(separate, [1, 2])


def test_no_argument_dies_during_a_call() raises:
    # Each of these is at its last use, and its memory is the next to be reused.
    for turn in range(2000):
        var joined = wick.cat([wick.full([3], turn), wick.full([2], 1) * 2])
        var text = String("me") + "an"
        var loss = wick.mse_loss(
            joined.to(String("c") + "pu"), joined + 0.5, text
        )
        assert_equal(
            joined.sum(List[Int](length=1, fill=0)).int_item(), 3 * turn + 4
        )
        assert_equal(loss.item(), 0.25)
        assert_equal(len(nn.Sequential([nn.Linear(1, 2)]).parameters()), 2)


def test_gradients() raises:
    var x = floats([1, 2]).requires_grad_()
    assert_false(x.grad())
    var loss = (x * x).sum()
    loss.backward()
    assert_values(x.grad(), [2, 4])
    with assert_raises(contains="StateError: backward"):
        loss.backward()
    with wick.no_grad():
        assert_false((x * 2).requires_grad())
    assert_true((x * 2).requires_grad())


def test_errors_name_their_kind_and_cause() raises:
    with assert_raises(contains="ShapeError: linear: input has 3 features"):
        _ = network()(wick.ones([1, 3]))
    with assert_raises(contains='reduction is "avg"'):
        _ = wick.mse_loss(1.0, 2.0, "avg")
    with assert_raises(contains="DTypeError"):
        _ = wick.ones([1], dtype=DType.uint64)
    with assert_raises(contains="ShapeError"):
        _ = floats([1, 2, 3], [2, 2])
    with assert_raises(contains="FileError"):
        _ = wick.load("no such file.pth")


def test_every_function_survives_misuse() raises:
    var dead = Handle(owned_bits=wick.ones([1])._bits())
    var refused = call_all(Tensor(dead), 1, dead)
    assert_true(len(refused) >= TENSOR_TAKERS)
    for n in [-7, 0, Int.MAX]:
        var truths = wick.ones([2, 3], dtype=DType.bool)
        for x in [Tensor(), wick.ones([0, 3]), truths]:
            assert_true("conv2d" in call_all(x, n, dead))
    assert_values(floats([1]) + 1, [2])


struct Training(wick.Step):
    var model: nn.Module
    var optimizer: optim.Optimizer

    def __init__(out self) raises:
        wick.manual_seed(3)
        self.model = network()
        self.optimizer = optim.Adam(self.model.parameters(), lr=0.01)

    def step(mut self, inputs: List[Tensor]) raises -> List[Tensor]:
        if len(inputs) != 2:
            raise Error("two, please")
        self.optimizer.zero_grad()
        var loss = wick.cross_entropy(self.model(inputs[0]), inputs[1])
        loss.backward()
        self.optimizer.step()
        return [loss]


def test_a_captured_step_equals_the_eager_one() raises:
    var eager = Training()
    var captured = wick.Captured(Training())
    for _ in range(5):
        var x = wick.randn([7, 2])
        var batch: List[Tensor] = [x, sides_of(x)]
        assert_equal(captured(batch)[0].item(), eager.step(batch)[0].item())
    assert_equal(captured.replays(), 4)
    with assert_raises(contains="two, please"):
        _ = captured([])


def test_many_steps_do_not_grow_memory() raises:
    var training = Training()
    var settled = 0
    for turn in range(100_000):
        var x = wick.randn([3, 2])
        _ = training.step([x, sides_of(x)])
        settled = memory_in_use() if turn == 10 else settled
    assert_true(0 < memory_in_use() <= settled)
    _ = training^


def fitted(epochs: Int, checkpoint: String) raises -> Tensor:
    var training = Training()
    var x = wick.randn([200, 2])
    var history = wick.fit(
        training.model,
        x,
        sides_of(x),
        loss="cross_entropy",
        optimizer=training.optimizer,
        epochs=epochs,
        valid_fraction=0.25,
        callbacks=[train.metric("accuracy")],
        device="cpu",
        checkpoint=checkpoint,
        verbose=False,
    )
    assert_equal(len(history["train_loss"]), epochs)
    assert_true(history["valid_accuracy"][epochs - 1] > 0.8)
    var scores = wick.evaluate(
        training.model, x, sides_of(x), loss="cross_entropy"
    )
    var logits = wick.predict(training.model, x)
    var loss = wick.cross_entropy(logits, sides_of(x)).item()
    assert_almost_equal(scores["loss"], loss, atol=1e-5)
    return logits


def test_fit_learns_and_resumes_exactly() raises:
    with TemporaryDirectory() as folder:
        _ = fitted(4, folder)
        assert_true(fitted(7, folder).equal(fitted(7, "")))


def test_a_model_crosses_to_pytorch_and_back() raises:
    var torch = Python.import_module("torch")
    var theirs = torch.nn.Sequential(
        torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2)
    )
    var ours = network()
    with TemporaryDirectory() as folder:
        var path = folder + "/model.pth"
        for turn in range(2):
            if turn == 0:
                wick.save(ours.state_dict(), path)
                theirs.load_state_dict(torch.load(path))
            else:
                torch.nn.init.normal_(theirs[0].weight)
                torch.save(theirs.state_dict(), path)
                ours.load_state_dict(wick.load(path))
            var expected = Float64(py=theirs(torch.ones(2)).sum().item())
            var got = ours(wick.ones([2])).sum().item()
            assert_almost_equal(got, expected, atol=1e-5)


def test_a_killed_worker_is_an_error_and_the_device_comes_back() raises:
    var x = wick.ones([3], device="opencl")
    assert_equal(x.device(), "opencl:0")
    var worker = Int32(wick.device_info("opencl").worker_pid)
    _ = external_call["kill", Int32](worker, Int32(9))
    with assert_raises(contains="DeviceLostError"):
        _ = (x + 1).sum().item()
    assert_values(wick.ones([2], device="opencl") * 3, [3, 3])


def main() raises:
    TestSuite.discover_tests[__functions_in_module()]().run()
