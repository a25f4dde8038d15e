"""Training runs for tests to start under mpirun: `fit_program.py OUT_PREFIX LIST_OF_JOBS`."""

import ast
import os
import signal
import sys

import wick
from wick import callbacks, nn
from wick.utils.data import DataLoader, TensorDataset


class Killer(callbacks.Callback):
    def __init__(self, epoch):
        self.epoch = epoch

    def on_train_batch_end(self, context):
        if (context.epoch, context.batch, RANK) == (self.epoch, 2, 1):
            os.kill(os.getpid(), signal.SIGKILL)


def run(name, checkpoint=None, kill_in=0):
    """The last batch has one row, so some ranks get none."""
    wick.manual_seed(5)
    x = wick.randn(45, 5, dtype=wick.float64)
    y = x[:, :3].argmax(1)
    wick.manual_seed(5 + RANK)  # only rank 0's weights and seed count
    middle = [nn.BatchNorm1d(9), nn.Dropout(0.3)] if name == "stateful" else []
    model = nn.Sequential(nn.Linear(5, 9), *middle, nn.Tanh(), nn.Linear(9, 3)).double()
    options = {"data": (x, y), "valid_data": 0.2, "loss": nn.CrossEntropyLoss(), "batch_size": 7}
    own = [Killer(kill_in), callbacks.ClipGradients(0.7)]
    if name == "weighted":
        options["loss"] = nn.CrossEntropyLoss(wick.tensor([1.0, 4, 0.5]).double(), ignore_index=0)
    elif name == "accumulated":
        own.append(callbacks.AccumulateGradients(4))
    elif name == "summed":
        options["loss"] = nn.CrossEntropyLoss(reduction="sum")
    elif name == "loader":
        options |= {"data": DataLoader(TensorDataset(x, y), 11, shuffle=True), "valid_data": (x, y)}
    elif name == "stateful":
        options["batch_size"] = 12
    history = wick.fit(
        model,
        **options,
        optimizer=wick.optim.SGD(model.parameters(), 0.1, momentum=0.9),
        epochs=4,
        metrics=["accuracy", "auroc"],
        callbacks=own,
        device="cpu",
        checkpoint=checkpoint,
        distributed="OMPI_COMM_WORLD_RANK" in os.environ,
    )
    return model.state_dict(), history.metrics


RANK = int(os.environ.get("OMPI_COMM_WORLD_RANK", "0"))

if __name__ == "__main__":
    wick.save([run(*job) for job in ast.literal_eval(sys.argv[2])], f"{sys.argv[1]}{RANK}.pt")
