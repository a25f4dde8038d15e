"""wick.fit and its companions, within one process."""

import csv
import io
import math
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import wick
from wick import callbacks, nn, optim
from wick.utils.data import DataLoader, Dataset, TensorDataset

RNG = np.random.default_rng(0)
X = RNG.standard_normal((70, 5))
Y = X[:, :3].argmax(1)


def classifier():
    wick.manual_seed(1)
    layers = [nn.Linear(5, 9), nn.BatchNorm1d(9), nn.ReLU(), nn.Dropout(0.3), nn.Linear(9, 3)]
    return nn.Sequential(*layers)


class Wrapped(nn.Module):
    """A model of the user's own, which is never captured."""

    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner(x)


def fit(model, data=(X, Y), **options):
    defaults = {"loss": nn.CrossEntropyLoss(), "epochs": 3, "batch_size": 16, "device": "cpu"}
    options.setdefault("optimizer", optim.Adam(model.parameters(), 0.02))
    return wick.fit(model, data, **{**defaults, "verbose": False, **options})


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(wick.equal(a, b) for a, b in pairs)


def test_it_learns_and_records_each_epoch():
    def top_score(output, target):
        return output.amax(1).mean()

    x = np.random.default_rng(1).standard_normal((400, 5))  # so that no one sample decides
    data = x, x[:, :3].argmax(1)
    history = fit(classifier(), data, epochs=30, valid_data=0.2, metrics=["accuracy", top_score])
    names = ("loss", "accuracy", "top_score")
    assert list(history.metrics) == [f"{part}_{n}" for part in ("train", "valid") for n in names]
    assert {len(values) for values in history.metrics.values()} == {30}
    assert max(history.metrics["valid_accuracy"]) > 0.8


class Meddler(callbacks.Callback):
    """Changes, in the middle of a run, each kind of thing that a replay could miss."""

    def __init__(self, layers):
        self.layers, self.losses, self.hooked = layers, [], 0

    def on_train_batch_end(self, context):
        self.losses.append(context.loss.item())
        assert context.output.shape == (len(context.target), 3)
        match context.epoch, context.batch:
            case 2, 2:
                context.optimizer.param_groups[0]["weight_decay"] = 0.1
            case 3, 2:
                self.layers[3].p = 0.6
            case 4, 2:
                self.layers[0].weight.requires_grad_(False)
            case 5, 2:
                self.layers[2].register_forward_hook(self.hook)

    def hook(self, module, args, output):
        self.hooked += 1


def test_capture_changes_nothing_but_the_calls_into_python(monkeypatch):
    calls = []
    forward = nn.ReLU.forward
    monkeypatch.setattr(nn.ReLU, "forward", lambda *args: calls.append(1) or forward(*args))
    runs = []
    for wrap in (lambda model: model, Wrapped):
        calls.clear()
        model = classifier()
        optimizer = optim.AdamW(model.parameters())
        schedule = callbacks.Schedule(optim.lr_scheduler.OneCycleLR(optimizer, 0.05, 84))
        meddler = Meddler(model)
        history = fit(
            wrap(model),
            optimizer=optimizer,
            epochs=6,
            batch_size=4,
            valid_data=0.2,
            metrics=["accuracy", "auroc"],
            callbacks=[schedule, callbacks.ClipGradients(0.5), meddler],
        )
        runs.append((model, history.metrics, meddler.losses, meddler.hooked, len(calls)))
    assert same_weights(runs[0][0], runs[1][0])
    assert runs[0][1:4] == runs[1][1:4]
    assert runs[1][4] == 6 * 18
    assert runs[0][4] < 4 * 18


def test_a_built_in_layer_that_reads_values_is_not_captured():
    models = []
    for wrap in (lambda model: model, Wrapped):
        models.append(classifier())
        models[-1][1].momentum = None
        fit(wrap(models[-1]))
    assert same_weights(*models)


class Rows(Dataset):
    def __len__(self):
        return len(X)

    def __getitem__(self, index):
        return X[index], int(Y[index])


def test_every_kind_of_data_trains_the_same_weights():
    tensors = wick.tensor(X).float(), wick.tensor(Y)
    expected = classifier()
    fit(expected, tensors, shuffle=False)
    kinds = [(X, Y), [X, Y], (X, Y.tolist()), TensorDataset(*tensors), Rows(), [*Rows()]]
    for data in [*kinds, DataLoader(Rows(), 16)]:
        model = classifier()
        fit(model, data, shuffle=False)
        assert same_weights(model, expected)


def test_inputs_and_outputs_keep_their_structure():
    class Pair(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.Linear(5, 3)

        def forward(self, parts, scale):
            scores = self.head(parts["x"]) * scale
            return {"scores": scores, "best": scores.argmax(1)}

    def loss(output, target):
        return nn.functional.cross_entropy(output["scores"], target)

    model, scale = Pair(), np.ones((70, 1))
    history = fit(model, ({"x": X}, scale, Y), loss=loss, metrics=["accuracy"], epochs=20)
    assert history.metrics["train_accuracy"][-1] > 0.8
    for data in (({"x": X}, scale), ({"x": X}, scale, Y)):
        output = wick.predict(model, data)
        assert wick.equal(output["best"], output["scores"].argmax(1))
        assert output["scores"].shape == (70, 3)


def test_metrics_agree_with_scikit_learn():
    from sklearn import metrics

    model = classifier()
    values = wick.evaluate(model, (X, Y), loss=nn.CrossEntropyLoss(), metrics=["accuracy", "auroc"])
    shares = wick.predict(model, X).double().softmax(1).numpy()
    assert model.training
    assert wick.equal(wick.predict(model, X.tolist()), wick.predict(model, X))
    assert values == pytest.approx(
        {
            "loss": metrics.log_loss(Y, shares),
            "accuracy": metrics.accuracy_score(Y, shares.argmax(1)),
            "auroc": metrics.roc_auc_score(Y, shares, multi_class="ovr"),
        }
    )


def test_logits_under_a_loss_of_your_own_are_not_taken_for_probabilities():
    data = [0.3, -1.0, 0.2, 2.0], [1, 0, 1, 0]
    options = {"loss": lambda output, target: output.sum()}
    with pytest.raises(ValueError, match="use binary_accuracy_with_logits"):
        wick.evaluate(nn.Identity(), data, metrics=["binary_accuracy"], **options)
    metrics = {"right": "binary_accuracy_with_logits"}
    assert wick.evaluate(nn.Identity(), data, metrics=metrics, **options)["right"] == 0.75


def test_an_interrupt_in_validation_waits_for_the_epoch_and_warns_at_the_call(capsys):
    class Interrupter(callbacks.Callback):
        def on_valid_batch_begin(self, context):
            if context.batch == 1:
                os.kill(os.getpid(), signal.SIGINT)

    with pytest.warns(UserWarning, match="interrupted after 1 of 3 epochs") as warnings:
        history = fit(classifier(), valid_data=(X, Y), callbacks=[Interrupter()], verbose=True)
    assert history.metrics == fit(classifier(), valid_data=(X, Y), epochs=1).metrics
    assert capsys.readouterr().out.count("interrupt again to stop now") == 1
    assert warnings[0].filename == __file__


def test_lbfgs_fits_a_line_to_flat_targets():
    model = nn.Linear(5, 1)
    optimizer = optim.LBFGS(model.parameters())
    history = fit(model, (X, X[:, 0] * 2), loss=nn.MSELoss(), optimizer=optimizer, batch_size=70)
    assert history.metrics["train_loss"][-1] < 1e-6


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"data": (X, Y[:-1])}, ValueError, "70 rows but the target has 69"),
        ({"data": (X[:0], Y[:0])}, ValueError, "is empty"),
        ({"data": []}, ValueError, "is empty"),
        ({"data": (X, Y + 1)}, IndexError, "label 3 in row"),
        ({"data": (X, Y.astype(str))}, TypeError, "give each class a number"),
        ({"data": X}, ValueError, "needs targets"),
        ({"data": iter([(X, Y)])}, ValueError, "no batches left for epoch 2"),
        ({"data": DataLoader(Rows()), "valid_data": 0.1}, ValueError, "cannot be drawn"),
        ({"loss": nn.CrossEntropyLoss}, TypeError, "an object such as"),
        ({"loss": nn.CrossEntropyLoss(reduction="none")}, ValueError, "must be one value"),
        ({"loss": lambda output, target: 1 / 0}, ZeroDivisionError, "division"),
        ({"loss": lambda output, target: output.sum() * math.nan}, ValueError, "NaN in batch 1"),
        ({"optimizer": optim.SGD(nn.Linear(1, 1).parameters())}, ValueError, "another model"),
        ({"metrics": ["acuracy"]}, ValueError, 'no metric "acuracy"'),
        ({"callbacks": [callbacks.EarlyStopping("valid_loss")]}, ValueError, 'has "train_loss"'),
        (
            {"callbacks": [type("Typo", (callbacks.Callback,), {"on_epoch_ends": print})()]},
            ValueError,
            "on_epoch_ends would never be called",
        ),
    ],
)
def test_mistakes_are_named(options, error, text):
    with pytest.raises(error, match=text):
        fit(classifier(), **options)
    assert wick.is_grad_enabled()


class Noisy(Rows):
    def __getitem__(self, index):
        return X[index] + random.random() * np.random.rand() * wick.rand(()).item(), int(Y[index])


class Counter(callbacks.Callback):
    def __init__(self, interrupt_at=None):
        self.batches, self.interrupt_at = 0, interrupt_at

    def on_train_batch_end(self, context):
        self.batches += 1
        if self.batches == self.interrupt_at:
            os.kill(os.getpid(), signal.SIGINT)

    def on_epoch_end(self, context):
        context.log("batches", self.batches)

    def state_dict(self):
        return {"batches": self.batches}

    def load_state_dict(self, state_dict):
        self.batches = state_dict["batches"]


@pytest.mark.parametrize("is_loader", [False, True])
def test_ctrl_c_keeps_the_progress_and_the_next_run_ends_as_an_unbroken_one(tmp_path, is_loader):
    def run(folder, interrupt_at=None):
        random.seed(2), np.random.seed(3)
        model = classifier()
        optimizer = optim.Adam(model.parameters(), 0.02)
        plateau = optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.5)
        own = [Counter(interrupt_at), callbacks.Schedule(plateau), callbacks.KeepBestModel()]
        own += [callbacks.CSVLogger(folder / "log.csv"), callbacks.TensorBoard(folder)]
        generator = wick.Generator().manual_seed(4)
        data = DataLoader(Noisy(), 16, shuffle=True, generator=generator) if is_loader else Noisy()
        return model, fit(
            model, data, optimizer=optimizer, epochs=4, callbacks=own, checkpoint=folder
        )

    expected, whole = run(tmp_path / "whole")
    folder = tmp_path / "a b" / "é"
    with pytest.warns(UserWarning, match="interrupted after 2 of 4 epochs and 12 updates"):
        assert run(folder, interrupt_at=12)[1].interrupted
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    model, history = run(folder)
    assert history == whole
    assert same_weights(model, expected)
    classifier().load_state_dict(wick.load(folder / "checkpoint.pt")["tensors"]["model"])

    with open(folder / "log.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["train_loss"]) for row in rows] == pytest.approx(whole.metrics["train_loss"])
    assert [(row["epoch"], row["batches"]) for row in rows][-1] == ("4", "20")

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload().Scalars("train_loss")
    assert [event.step for event in events] == [1, 2, 3, 4]
    assert [event.value for event in events] == pytest.approx(whole.metrics["train_loss"])


def sample_run(**options):
    model = classifier()
    optimizer = optim.Adam(model.parameters(), 0.02)
    schedule = callbacks.Schedule(optim.lr_scheduler.StepLR(optimizer, 1, 0.5))
    return fit(model, Noisy(), optimizer=optimizer, callbacks=[schedule, Counter()], **options)


def test_a_checkpoint_of_version_1_resumes(tmp_path):
    """The sample is the first epoch of `sample_run`. It must never be made again."""
    shutil.copy(Path(__file__).parent / "samples" / "version1.pt", tmp_path / "checkpoint.pt")
    random.seed(0), np.random.seed(0)
    resumed = sample_run(checkpoint=tmp_path).metrics
    random.seed(2), np.random.seed(3)
    assert resumed["train_loss"] == pytest.approx(sample_run().metrics["train_loss"], abs=1e-4)
    assert resumed["batches"] == [5, 10, 15]


def test_a_log_gets_plain_lines_and_a_terminal_a_bar(capsys, monkeypatch):
    class Slow(callbacks.Callback):
        def on_train_batch_begin(self, context):
            time.sleep(0.06)

    fit(classifier(), verbose=True, epochs=2)
    lines = capsys.readouterr().out.split("\n")
    assert lines[0].startswith("Epoch 1/2  train_loss ")
    assert lines[2].startswith("Trained on cpu in ")
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setenv("COLUMNS", "80")
    fit(classifier(), verbose=True, epochs=1, callbacks=[Slow()])
    bars = [text for text in terminal.getvalue().split("\r") if "[==" in text]
    assert " left" in bars[0]
    assert max(map(len, bars)) < 80


def test_the_finder_the_plots_and_the_summary_leave_the_model_alone(tmp_path):
    model = classifier()
    optimizer = optim.SGD(model.parameters(), 0.123)
    sweep = wick.find_lr(
        model, (X, Y), loss=nn.CrossEntropyLoss(), optimizer=optimizer, device="cpu"
    )
    assert 1e-3 < sweep.suggestion < 1
    assert optimizer.param_groups[0]["lr"] == 0.123
    text = wick.summary(model, X[:2])
    assert text.splitlines()[1].split() == ["0", "Linear", "[2,", "9]", "54"]
    assert wick.summary(model, (2, 5)) == text
    assert "[2, 3, 4]" in wick.summary(nn.Sequential(nn.Embedding(7, 4)), (2, 3))
    assert "102 parameters" in repr(text)
    assert same_weights(model, classifier())
    assert sweep.plot(tmp_path / "sweep.png").axes[0].get_xscale() == "log"
    history = fit(model, valid_data=0.2, metrics=["accuracy"])
    figure = history.plot(tmp_path / "history.png")
    assert list(figure.axes[1].lines[1].get_ydata()) == history.metrics["valid_accuracy"]
