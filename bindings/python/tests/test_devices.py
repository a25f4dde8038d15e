"""Modules, files and losses on `opencl`, and on the stand-in for a Mac."""

import copy
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import wick
import wick.safetensors
from wick import nn
from wick.testing import assert_close


@pytest.fixture(params=["opencl", "mps"])
def device(request):
    return wick.device(request.param, 0)


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.norm, self.head = nn.LSTM(2, 5), nn.BatchNorm1d(5), nn.Linear(5, 1)

    def forward(self, windows):
        return self.head(self.norm(self.lstm(windows)[0][-1]))


def start(device):
    wick.manual_seed(0)
    model = Forecaster().to(device)
    return model, wick.optim.Adam(model.parameters(), lr=0.01, eps=1e-3)


def train(model, optimizer, steps=3):
    windows = wick.arange(56.0).sin().view(4, 7, 2).to(model.head.weight.device)
    for _ in range(steps):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(windows), windows[0, :, :1]).backward()
        optimizer.step()


def on_cpu(model):
    return {name: value.cpu() for name, value in model.state_dict().items()}


def saved(value):
    file = io.BytesIO()
    wick.save(value, file)
    return io.BytesIO(file.getvalue())


def test_a_module_moves_with_its_buffers_gradients_and_optimizer_state(device):
    (moved, optimizer), (stayed, twin) = start("cpu"), start("cpu")
    train(moved, optimizer)
    weight = moved.head.weight
    assert moved.to(device) is moved and moved.head.weight is weight
    assert {t.device for t in (*moved.state_dict().values(), weight.grad)} == {device}
    train(moved, optimizer)
    train(stayed, twin, steps=6)
    assert_close(on_cpu(copy.deepcopy(moved)), on_cpu(stayed))
    assert moved.cpu().norm.running_mean.device.type == "cpu"


@pytest.mark.parametrize("location", [None, "cpu"])
def test_training_resumes_exactly_from_a_checkpoint(device, location):
    model, optimizer = start(device)
    train(model, optimizer)
    file = saved([model.state_dict(), optimizer.state_dict()])
    weights, state = wick.load(file, map_location=location)
    assert state["state"][0]["exp_avg"].device.type == (location or device.type)
    resumed, second = start(device)
    resumed.load_state_dict(weights)
    second.load_state_dict(state)
    train(model, optimizer)
    train(resumed, second)
    assert_close(on_cpu(resumed), on_cpu(model), rtol=0, atol=0)


def test_map_location_sends_views_to_a_device_together(device):
    base = wick.arange(6.0)
    for location in (device, device.type, {"cpu": str(device)}):
        whole, view = wick.load(saved([base, base[1::2]]), map_location=location)
        assert whole.device == view.device == device
        whole.add_(1)
        assert view.tolist() == [2, 4, 6]
    assert wick.load(saved(view), map_location={str(device): "cpu"}).device.type == "cpu"
    assert wick.load(saved(view), map_location=lambda storage, _: storage).device.type == "cpu"


def test_safetensors_go_from_a_device_and_back(device, tmp_path):
    tensor = wick.arange(6, device=device).view(2, 3).T.half()
    wick.safetensors.save_file({"x": tensor}, tmp_path / "x.safetensors")
    loaded = wick.safetensors.load_file(tmp_path / "x.safetensors", device=str(device))["x"]
    assert loaded.device == device and wick.equal(loaded, tensor)


def test_a_lost_device_is_an_error_that_harms_no_file_and_training_starts_again(device, tmp_path):
    model, optimizer = start(device)
    train(model, optimizer)
    wick.save(model.state_dict(), tmp_path / "model.pt")
    before, old, worker = on_cpu(model), model.head.weight, wick.device_info(device).worker_pid
    os.kill(worker, signal.SIGKILL)
    for use in (old.tolist, old.cpu, lambda: old + 1, optimizer.step):
        with pytest.raises(wick.DeviceLostError, match="SIGKILL"):
            use()
    with pytest.raises(wick.DeviceLostError):
        wick.save(model.state_dict(), tmp_path / "model.pt")
    assert old.shape == (1, 5) and device.type in repr(old)

    model, optimizer = start(device)
    model.load_state_dict(wick.load(tmp_path / "model.pt"))
    assert_close(on_cpu(model), before, rtol=0, atol=0)
    assert wick.device_info(device).worker_pid != worker
    with pytest.raises(wick.DeviceLostError):
        old + model.head.weight


def test_device_info_describes_the_device_and_its_memory(device):
    info = wick.device_info(device)
    assert info.name and info.driver and info.self_test == "passed" and info.is_usable
    assert info.worker_pid not in (0, os.getpid())
    held = wick.empty(1 << 22, dtype=wick.uint8, device=device)
    assert held.numel() <= wick.device_info(device).memory_in_use < info.memory
    with pytest.raises(RuntimeError, match=f"there is no {device.type}:9"):
        wick.device_info(f"{device.type}:9")


def test_the_stand_in_is_available_and_has_no_float64():
    assert wick.backends.mps.is_built() and wick.backends.mps.is_available()
    assert not wick.device_info("mps").has_float64
    with pytest.raises(TypeError, match="float64"):
        wick.ones(2, device="mps").double() + 1


def test_auto_is_a_gpu_only_where_there_is_one():
    assert wick.ones(2, device="auto").device.type in ("cuda", "mps")
    script = "import wick; print(wick.device('auto'), wick.backends.mps.is_available())"
    environment = os.environ | {"PYTHONPATH": str(Path(wick.__file__).parent.parent)}
    environment |= {"WICK_MPS": "", "WICK_WORKER": "/no/worker"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment) == b"cpu False\n"
    )


def test_products_and_convolutions_have_separate_switches_for_tf32(monkeypatch):
    matmul, cudnn = wick.backends.cuda.matmul, wick.backends.cudnn
    assert (matmul.allow_tf32, cudnn.allow_tf32) == (False, False)
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    assert (matmul.allow_tf32, wick._C.get_allow_convolution_tf32()) == (False, True)
    monkeypatch.setattr(cudnn, "allow_tf32", False)
    monkeypatch.setattr(matmul, "allow_tf32", True)
    assert (matmul.allow_tf32, cudnn.allow_tf32) == (True, False)
