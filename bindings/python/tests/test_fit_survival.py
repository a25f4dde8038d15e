"""wick.fit on several ranks, and when a rank or a device's worker dies."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import fit_program
import pytest

import wick
from wick import callbacks, nn

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]


def launch(ranks, prefix, jobs):
    command = [*MPIRUN, str(ranks), sys.executable, fit_program.__file__, prefix, repr(jobs)]
    environment = {**os.environ, "PYTHONPATH": str(Path(wick.__file__).parent.parent)}
    environment |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "WICK_NUM_THREADS": "1"}
    environment |= {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=280)


def assert_same(got, expected, tolerance):
    wick.testing.assert_close(got[0], expected[0], rtol=0, atol=tolerance)
    assert got[1].keys() == expected[1].keys()
    for name, values in expected[1].items():
        assert got[1][name] == pytest.approx(values, rel=0, abs=tolerance)


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_train_the_same_weights_as_one_process(tmp_path, ranks):
    jobs = [(name,) for name in ("plain", "weighted", "accumulated", "summed", "loader")]
    done = launch(ranks, tmp_path / "out", jobs)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Epoch 4/4  train_loss") == len(jobs)
    results = [wick.load(tmp_path / f"out{rank}.pt") for rank in range(ranks)]
    for job, first, *others in zip(jobs, *results, strict=True):
        assert_same(first, fit_program.run(*job), 1e-12)
        for other in others:
            assert_same(other, first, 0)


def test_a_killed_rank_ends_the_job_and_a_restart_resumes(tmp_path):
    folder = str(tmp_path / "run")
    assert launch(2, tmp_path / "out", [("stateful", folder, 3)]).returncode != 0
    done = launch(2, tmp_path / "out", [("stateful", folder), ("stateful",)])
    assert done.returncode == 0, done.stderr
    assert "after epoch 2" in done.stdout
    for rank in range(2):
        assert_same(*wick.load(tmp_path / f"out{rank}.pt"), 0)


class WorkerKiller(callbacks.Callback):
    def __init__(self, moments):
        self.moments = set(moments)

    def on_train_batch_end(self, context):
        if (moment := (context.epoch, context.batch)) in self.moments:
            self.moments.remove(moment)
            os.kill(wick.device_info(context.device).worker_pid, signal.SIGKILL)


def fit_on_device(moments, log):
    wick.manual_seed(3)
    x = wick.randn(24, 5).to("opencl")
    model = nn.Sequential(nn.Linear(5, 9), nn.Dropout(0.2), nn.Linear(9, 3))
    optimizer = wick.optim.Adam(model.parameters(), 0.05)
    schedule = callbacks.Schedule(wick.optim.lr_scheduler.ExponentialLR(optimizer, 0.7))
    history = wick.fit(
        model,
        (x, x[:, :3].argmax(1)),
        loss=nn.CrossEntropyLoss(),
        optimizer=optimizer,
        epochs=4,
        batch_size=8,
        callbacks=[WorkerKiller(moments), schedule, callbacks.CSVLogger(log)],
        device="opencl",
        verbose=False,
    )
    assert len(log.read_text().splitlines()) == 5
    weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
    return weights, history.metrics, model[0].weight.device.type


def test_a_lost_device_is_a_warning(tmp_path):
    expected = fit_on_device([], tmp_path / "log.csv")
    with pytest.warns(UserWarning, match="with a new worker, because opencl:0 was lost"):
        recovered = fit_on_device([(3, 2)], tmp_path / "log.csv")
    assert_same(recovered, expected, 0)
    with pytest.warns(UserWarning, match="was lost") as warnings:
        on_cpu = fit_on_device([(1, 1), (2, 3), (4, 3)], tmp_path / "log.csv")
    assert "will finish on the CPU" in str(warnings[-1].message)
    assert_same(on_cpu, expected, 1e-5)
    assert (recovered[2], on_cpu[2]) == ("opencl", "cpu")
