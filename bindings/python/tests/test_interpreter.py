"""The interpreter stays alive and responsive, and runs programs that were written for PyTorch."""

import gc
import os
import re
import signal
import subprocess
import sys
import sysconfig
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


DAEMONS = """
import threading, time, wick

def multiply():
    row = wick.ones(1, 1).expand(2048, 2**13)
    row @ row.T

x = wick.ones(300, 300, requires_grad=True)
x.register_hook(lambda grad: grad)

def differentiate():
    while True:
        (x @ x).sum().backward()

class Last:
    def __del__(self, x=wick.ones(256, 256)):
        x.data = x + 0  # which waits for the kernels of other threads
        print((x @ x).sum().item())

wick.set_num_threads(2)
for work in (multiply, differentiate):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
time.last = Last()
"""


def test_python_can_exit_while_daemon_threads_compute():
    done = python("-c", DAEMONS)
    assert (done.returncode, done.stdout) == (0, "16777216.0\n"), done.stderr


IMPORTED_ON_A_THREAD = """
import os, signal, threading
importer = threading.Thread(target=__import__, args=["wick"])
importer.start()
importer.join()
import wick
row = wick.ones(1, 1).expand(4096, 2**18)
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
row @ row.T
"""


def test_ctrl_c_works_whichever_thread_imported_wick():
    assert python("-c", IMPORTED_ON_A_THREAD).stderr.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("first", ["import wick", "pass"])
def test_a_subinterpreter_is_refused_and_the_main_one_goes_on(first):
    pytest.importorskip("_testcapi")
    inside = "import _testcapi; _testcapi.run_in_subinterp('import wick')"
    done = python("-c", f"{first}; {inside}; import wick; print(wick.ones(2).sum())")
    assert re.search("ImportError: .*(subinterpreter|needs the GIL)", done.stderr)
    assert done.stdout == "tensor(2.)\n"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="there is always a GIL")
def test_a_free_threaded_python_must_allow_its_gil():
    assert "wick needs the GIL" in python("-c", "import wick", PYTHON_GIL="0").stderr


def test_an_argument_may_empty_the_list_that_holds_it():
    class Size:
        def __index__(self):
            sizes.clear()
            return 2

    sizes = [Size(), Size(), 3]
    assert wick.zeros(sizes).shape == (2, 2, 3)
    sizes = [slice(Size()), slice(Size(), None)]
    assert wick.zeros(4, 5)[sizes].shape == (2, 3)


def test_an_exception_while_reading_an_argument_arrives_as_itself():
    class Generator:
        @property
        def _handle(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wick.rand(2, generator=Generator())


def test_the_package_lists_only_its_own_names():
    assert {"distributed", "no_grad", "pi"} <= set(dir(wick))
    assert not {"TYPE_CHECKING", "builtins", "math", "sys"} & set(dir(wick))
