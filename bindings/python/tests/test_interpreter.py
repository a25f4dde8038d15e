"""The interpreter stays alive and responsive, and runs programs that were written for PyTorch."""

import gc
import os
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import pytest

import wick


def python(*arguments, **environment):
    paths = {"PYTHONPATH": str(Path(wick.__file__).parent.parent)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | paths | environment, capture_output=True, text=True, timeout=300
    )


def test_another_thread_runs_during_a_long_call_and_ctrl_c_ends_it():
    """The product would take minutes, and the timer's thread needs the GIL to send the signal."""
    row = wick.ones(1, 1).expand(4096, 2**18)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        row @ row.T
    assert (wick.ones(2, 2) @ wick.ones(2)).tolist() == [2, 2]


def test_a_warning_can_be_an_error():
    x = wick.ones(2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(UserWarning, match="broadcast"):
            wick.nn.functional.mse_loss(x, x.view(2, 1))


def test_running_out_of_memory_is_an_exception():
    with pytest.raises(wick.OutOfMemoryError):
        wick.ones(2**44)
    with pytest.raises(MemoryError):
        wick.ones(1).expand(2**60).tolist()


def test_steps_leave_nothing_behind():
    w = wick.ones(3, 3, requires_grad=True)

    def step():
        w.grad = None
        y = (w[[0, 2]] @ w).max(1).values
        y.register_hook(lambda grad: grad)
        wick.cat([y, wick.tensor([1, 2])]).clamp(min=0).sum().backward()
        with pytest.raises(RuntimeError):
            y + w

    step()
    gc.collect()
    before = wick.memory_usage()["in_use"], sys.getallocatedblocks()
    for _ in range(2000):
        step()
    gc.collect()
    assert wick.memory_usage()["in_use"] == before[0]
    assert sys.getallocatedblocks() - before[1] < 1000


def test_a_killed_gpu_worker_is_an_exception_and_the_next_tensor_works():
    x = wick.tensor([[1.0, -2.0]], device="opencl", requires_grad=True)
    wick.nn.functional.mse_loss((x @ x.T + 1).relu(), wick.zeros(1, 1, device="opencl")).backward()
    assert x.grad.tolist() == [[24, -48]]
    os.kill(wick.device_info("opencl").worker_pid, signal.SIGKILL)
    with pytest.raises(wick.DeviceLostError, match="SIGKILL"):
        (x + 1).tolist()
    assert x.shape == (1, 2) and "opencl" in repr(x)
    assert (wick.ones(2, device="opencl") + 1).tolist() == [2, 2]


def test_importing_wick_needs_neither_numpy_nor_pytorch():
    done = python(
        "-c",
        "import sys, wick.nn, wick.optim, wick.utils.data; "
        "print({'numpy', 'torch'} & {*sys.modules})",
    )
    assert done.stdout == "set()\n", done.stderr


SCRIPT = """
import sys
import torch
import torch.backends.cudnn as cudnn
import torch.nn.functional as F
from torch.nn.modules.linear import Linear
from torch.utils.data import DataLoader

cudnn.benchmark = True
torch.cuda.manual_seed_all(0)
torch.set_float32_matmul_precision("high")
print(torch.__name__, F.__name__, Linear is torch.nn.Linear, sys.argv[1:], __name__)
import torch.fx
"""


def test_a_script_runs_unchanged_and_hears_what_is_missing(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = python("-m", "wick", "run", tmp_path / "script.py", "--epochs", "2")
    assert done.stdout == "wick wick.nn.functional True ['--epochs', '2'] __main__\n", done.stderr
    assert "ModuleNotFoundError: torch.fx does not exist here" in done.stderr
