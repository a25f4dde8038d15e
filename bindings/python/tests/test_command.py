"""The `wick` command, as `python -m wick`."""

import gzip
import json
import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wick
import wick.safetensors


def command(*words, status=0, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(wick.__file__).parent.parent)}
    done = subprocess.run(
        [sys.executable, "-m", "wick", *map(str, words)],
        env=environment | {"LC_ALL": "C.UTF-8"} | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status == 2 else done.stdout


def listing(path):
    return [" ".join(line.split()) for line in command("inspect", path).splitlines()]


def test_every_operation_matches_the_cpu_on_every_device():
    report = json.loads(command("doctor", "--json", WICK_MPS="opencl:0"))
    devices = {entry["device"]: entry for entry in report["devices"]}
    assert report["healthy"] and report["environment"]["WICK_MPS"] == "opencl:0"
    assert not devices["mps:0"]["has_float64"]
    assert ("cuda" in report["absent"]) != ("cuda:0" in devices)
    for name in ("cpu", "mps:0", "opencl:0"):
        assert devices[name]["findings"] == []
        assert devices[name]["matched"] == devices[name]["operations"] > 450


def test_a_machine_without_drivers_is_healthy_and_is_told_why_it_has_no_gpu():
    report = command("doctor", WICK_WORKER="/no/\x1b[2Jworker", WICK_MPS="")
    assert "cpu: healthy" in report and "\x1b" not in report
    assert "there is no opencl device" in report and "No such file" in report


def test_help_and_version():
    assert command("--version") == f"wick {wick.__version__}\n"
    assert "wick inspect FILE" in command("doctor", "--help")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Usage"),
        (["docter"], 'no command "docter"'),
        (["doctor", "--jsn"], "no option --jsn"),
        (["doctor", "cpu", "tpu"], "tpu"),
        (["doctor", "opencl:9"], "there is no opencl:9"),
        (["inspect"], "takes one file"),
        (["inspect", "--", "-\x1b.pt"], r"-\x1b.pt"),
        (["inspect", __file__], "is not a file of tensors"),
    ],
)
def test_a_bad_command_line_says_what_is_wrong(words, message):
    assert message in command(*words, status=2)


def test_inspect_names_nested_tensors_by_their_keys(tmp_path):
    state = {"model": wick.nn.Linear(3, 2).state_dict(), 7: [None, wick.tensor(1)], "epoch": 3}
    wick.save(state, tmp_path / "run.pt")
    assert listing(tmp_path / "run.pt") == [
        "float32 [2, 3] model.weight",
        "float32 [2] model.bias",
        "int64 [] 7.1",
        "tensors: 3, elements: 9, bytes: 40",
    ]
    wick.save(wick.nn.Linear(3, 2), tmp_path / "whole.pt")
    assert listing(tmp_path / "whole.pt")[0] == "float32 [2, 3] _parameters.weight"


def test_inspect_tells_every_format_by_its_contents(tmp_path):
    array, path = np.zeros((2, 3), np.uint8), tmp_path / "file"
    idx = b"\0\0\x08\x02" + struct.pack(">ii", 2, 3) + bytes(6)
    for name, write in [
        ("", lambda file: np.save(file, array)),
        (" x", lambda file: np.savez_compressed(file, x=array)),
        (" x", lambda _: wick.safetensors.save_file({"x": wick.tensor(array)}, path)),
        ("", lambda file: file.write(idx)),
        ("", lambda file: file.write(gzip.compress(idx))),
    ]:
        with path.open("wb") as file:
            write(file)
        assert listing(path)[0] == f"uint8 [2, 3]{name}"
    old = Path(__file__).parents[3] / "tests/io/samples/old.pt"
    assert len(listing(old)) > 1
    path.write_bytes(pickle.dumps(list(range(99))))
    assert "is a plain Python pickle" in command("inspect", path, status=2)


def test_names_cannot_drive_the_terminal(tmp_path):
    wick.save({"é\x1b]0;\a\n\0\x9b\u202e重": wick.ones(1)}, tmp_path / "odd.pt")
    escaped = r"é\x1b]0;\x07\x0a\x00\xc2\x9b\xe2\x80\xae重"
    assert listing(tmp_path / "odd.pt")[0] == f"float32 [1] {escaped}"


def test_a_container_that_is_repeated_or_holds_itself_is_listed_once(tmp_path):
    nest = [wick.ones(1)]
    nest.append(nest)
    for _ in range(20):  # more would unfold past what a file may hold
        nest = [nest, nest]
    wick.save(nest, tmp_path / "nest.pt")
    assert listing(tmp_path / "nest.pt")[-1] == "tensors: 1, elements: 1, bytes: 4"
