"""The Mojo package as its users meet it."""

from std.ffi import external_call
from std.memory import ArcPointer
from std.os import listdir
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
from wick import Tensor, nn, optim, train

comptime Log = ArcPointer[List[String]]


def floats(
    values: List[Float32], shape: wick.Ints = wick.Ints()
) raises -> Tensor:
    return wick.tensor(values, shape)


def assert_values(got: Tensor, expected: List[Float32]) raises:
    assert_equal(got.to_list[DType.float32](), expected)


def memory_in_use() raises -> Int:
    return wick.device_info("cpu").memory_in_use


def resident_pages() raises -> Int:
    """Unlike wick's own count, this includes what the package allocates."""
    with open("/proc/self/statm", "r") as counts:
        return Int(counts.read().split()[1])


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
    var settled, pages = 0, 0
    for turn in range(100_000):
        var x = wick.randn([3, 2])
        _ = training.step([x, sides_of(x)])
        if turn == 1000:
            settled, pages = memory_in_use(), resident_pages()
    assert_true(0 < memory_in_use() <= settled)
    assert_true(resident_pages() < pages + 128)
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


struct Skipping(nn.Model, Movable):
    """Not a sequence, and with a loss of its own. It logs what it does."""

    var hidden: nn.Module
    var head: nn.Module
    var log: Log

    def __init__(out self, log: Log) raises:
        wick.manual_seed(5)
        self.hidden = nn.Sequential([nn.Linear(2, 5), nn.Dropout(0.1)])
        self.head = nn.Linear(7, 1)
        self.log = log

    def __deinit__(deinit self):
        self.log[].append("died")

    def parts(self) raises -> nn.Module:
        return nn.Sequential([self.hidden, self.head], names="hidden head")

    def __call__(self, input: Tensor) raises -> Tensor:
        self.log[].append("forward")
        return self.head(wick.cat([input, self.hidden(input).tanh()], 1))

    def loss(self, output: Tensor, target: Tensor) raises -> Tensor:
        return (output - target).square().mean() * 3


def sgd(model: Some[nn.Model]) raises -> optim.Optimizer:
    return optim.SGD(model.parts().parameters(), lr=0.05)


def test_a_model_with_its_own_forward_and_loss_learns() raises:
    wick.manual_seed(4)
    var x = wick.randn([96, 2])
    var y = x[:, :1] - x[:, 1:]
    var outputs = List[Tensor]()
    var forwards = List[Int]()
    for capture in [False, True]:
        var model = Skipping(Log([]))
        _ = wick.fit(
            model,
            x,
            y,
            optimizer=sgd(model),
            epochs=20,
            device="cpu",
            capture=capture,
            verbose=False,
        )
        forwards.append(len(model.log[]))
        outputs.append(wick.predict(model, x))
        var mse = wick.mse_loss(outputs[len(outputs) - 1], y).item()
        assert_true(mse < 0.01)
        assert_almost_equal(
            wick.evaluate(model, x, y)["loss"], 3 * mse, rtol=1e-4
        )
    assert_true(outputs[0].equal(outputs[1]))
    assert_true(forwards[0] == 60 and forwards[1] < 5)
    with assert_raises(contains="ShapeError: linear: input has 3 features"):
        _ = wick.predict(Skipping(Log([])), wick.ones([4, 3]))
    with assert_raises(contains="name a loss"):
        _ = wick.evaluate(network(), x, y)


def test_each_built_in_loss_is_the_function_of_that_name() raises:
    var model = nn.Sequential([nn.Linear(2, 3), nn.Sigmoid()])
    var x, y = wick.randn([9, 2]), wick.rand([9, 3])
    var output, labels = model(x), sides_of(x)
    var losses = {
        "cross_entropy": (labels, wick.cross_entropy(output, labels)),
        "nll": (labels, wick.nll_loss(output, labels)),
        "mse": (y, wick.mse_loss(output, y)),
        "l1": (y, wick.l1_loss(output, y)),
        "bce": (y, wick.binary_cross_entropy(output, y)),
        "bce_with_logits": (
            y,
            wick.binary_cross_entropy_with_logits(output, y),
        ),
    }
    for each in losses.items():
        var scores = wick.evaluate(model, x, each.value[0], loss=each.key)
        assert_almost_equal(scores["loss"], each.value[1].item(), rtol=1e-5)


@fieldwise_init
struct Logging(wick.Hook):
    """Also hands out and scribbles on any small memory that is free."""

    var log: Log

    def __deinit__(deinit self):
        self.log[].append("died")

    def on(mut self, event: String, trainer: wick.Trainer) raises:
        var scribbles = [
            List[Int](length=1 + i % 20, fill=-1) for i in range(2000)
        ]
        self.log[].append(event)
        _ = scribbles^


def test_hooks_come_in_order_and_no_temporary_dies_before_the_end() raises:
    var events = String(
        "begin epoch_begin pass_begin batch_begin after_forward after_loss"
        " before_update after_update batch_end pass_end epoch_end end"
    )
    var log = Log([])
    with TemporaryDirectory() as folder:
        var names = [String(event) for event in events.split()]
        var model = Skipping(log)
        _ = wick.fit(
            model,
            wick.ones([4, 2]),
            wick.ones([4, 1]),
            optimizer=sgd(model),
            epochs=1,
            valid_x=wick.ones([3, 2]),
            valid_y=wick.ones([3, 1]),
            callbacks=[wick.Callback(Logging(log), "logging", names)],
            device="cpu",
            checkpoint=folder + "/run",
            verbose=False,
        )
        assert_true(len(listdir(folder + "/run")) > 0)
    assert_equal(
        " ".join(log[]),
        "begin epoch_begin pass_begin batch_begin forward after_forward"
        " after_loss before_update after_update batch_end pass_end pass_begin"
        " batch_begin forward after_forward after_loss batch_end pass_end"
        " epoch_end end died died",
    )


@fieldwise_init
struct Counting(wick.Hook):
    """Measures the targets' mean, and counts epochs up to a limit."""

    var epochs: Int
    var limit: Int

    def on(mut self, event: String, trainer: wick.Trainer) raises:
        if event == "measure":
            trainer.set_tensor("measure", trainer.tensor("targets").mean())
        elif event == "save":
            trainer.set_state(wick.full([1], self.epochs))
        elif event == "restore":
            self.epochs = trainer.state().tensor().int_item()
        elif self.limit == 0:
            raise Error(t"none, at {trainer.metrics()['train_mean']}")
        else:
            self.epochs += 1
            trainer.log("count", Float64(self.epochs))
            if self.epochs == self.limit:
                trainer.stop()


def counted(limit: Int, epochs: Int, folder: String) raises -> List[Float64]:
    var model = nn.Linear(2, 1)
    var events: List[String] = ["measure", "epoch_end", "save", "restore"]
    var hook = wick.Callback(Counting(0, limit), "mean", events)
    var x, y = wick.ones([5, 2]), wick.full([5, 1], 2.5)
    return wick.fit(
        model,
        x,
        y,
        loss="mse",
        optimizer=sgd(model),
        epochs=epochs,
        callbacks=[hook],
        device="cpu",
        checkpoint=folder,
        verbose=False,
    )["count"].copy()


def test_a_hook_measures_stops_resumes_and_raises() raises:
    with TemporaryDirectory() as folder:
        assert_equal(counted(4, 2, folder), [1, 2])
        assert_equal(counted(4, 9, folder), [1, 2, 3, 4])
    with assert_raises(contains="none, at 2.5"):
        _ = counted(0, 9, "")
    with assert_raises(contains='an event is "finish"'):
        _ = wick.Callback(Counting(0, 0), "count", ["finish"])


def kill_worker() raises:
    var worker = Int32(wick.device_info("opencl").worker_pid)
    _ = external_call["kill", Int32](worker, Int32(9))


@fieldwise_init
struct Killing(wick.Hook):
    var batches_left: Int

    def on(mut self, event: String, trainer: wick.Trainer) raises:
        self.batches_left -= 1
        if self.batches_left == 0:
            kill_worker()
            wick.synchronize("opencl")


def test_the_trainer_outlives_its_worker() raises:
    var x = wick.randn([64, 2])
    var outputs = List[Tensor]()
    for batches in [5, -1]:
        var worker = wick.device_info("opencl").worker_pid
        var training = Training()
        _ = wick.fit(
            training.model,
            x,
            sides_of(x),
            loss="cross_entropy",
            optimizer=training.optimizer,
            epochs=4,
            callbacks=[wick.Callback(Killing(batches), "kill", ["batch_end"])],
            device="opencl",
            verbose=False,
        )
        var is_new = wick.device_info("opencl").worker_pid != worker
        assert_equal(is_new, batches > 0)
        outputs.append(wick.predict(training.model, x))
    assert_true(outputs[0].allclose(outputs[1]))


def test_a_killed_worker_is_an_error_and_the_device_comes_back() raises:
    var x = wick.ones([3], device="opencl")
    assert_equal(x.device(), "opencl:0")
    kill_worker()
    with assert_raises(contains="DeviceLostError"):
        _ = (x + 1).sum().item()
    assert_values(wick.ones([2], device="opencl") * 3, [3, 3])


def main() raises:
    TestSuite.discover_tests[__functions_in_module()]().run()
