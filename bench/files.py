"""What loading a file costs: `files.py`.

It loads each format at a usual size and at ten times that, with larger tensors and then with more
of them, and gives the ratios of processor time and of peak memory. Then it loads files that are
past the limits of docs/files.md. Each load has a process of its own, and the best of three counts.
"""

from __future__ import annotations

import ctypes
import gzip
import io
import json
import re
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import wick

USUAL_BYTES = 20_000_000
USUAL_COUNT = 3000
ROUNDS = 3

Writer = Callable[[dict[str, Any], Path], object]


def peak_megabytes() -> float:
    found = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024 / 1e6


def load_here(path: str, way: str) -> None:
    """Python has no function for some of the formats, so most loads go through the C API."""
    library = ctypes.PyDLL(wick._C.__file__)
    library.wk_error_message.restype = ctypes.c_char_p
    before, start = peak_megabytes(), time.process_time()
    if way == "python":
        wick.load(path)
    else:
        library.wk_load_any(path.encode())
    seconds = time.process_time() - start
    print(json.dumps([seconds, peak_megabytes() - before, library.wk_error_message().decode()]))


def measure(path: Path, way: str = "c") -> tuple[float, float, str]:
    """The seconds, the megabytes, and the error if there is one."""
    command = [sys.executable, __file__, str(path), way]
    return min(tuple(json.loads(subprocess.check_output(command))) for _ in range(ROUNDS))


def writers() -> dict[str, Writer]:
    import numpy as np
    import safetensors.torch
    import torch

    def npy(tensors: dict[str, Any], path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, *tensors.values())

    def npz(save: Callable[..., None], tensors: dict[str, Any], path: Path) -> None:
        with path.open("wb") as file:
            save(file, **tensors)

    def idx(tensors: dict[str, Any], path: Path) -> None:
        (only,) = tensors.values()
        contents = struct.pack(">II", 0x801, len(only)) + only.numpy().tobytes()
        path.write_bytes(gzip.compress(contents, 1))

    return {
        "checkpoint": torch.save,
        "checkpoint, in Python": torch.save,
        "old checkpoint": lambda tensors, path: torch.save(
            tensors, path, _use_new_zipfile_serialization=False
        ),
        "safetensors": safetensors.torch.save_file,
        "npz": partial(npz, np.savez),
        "compressed npz": partial(npz, np.savez_compressed),
        "npy": npy,
        "gzipped IDX": idx,
    }


def compare(
    name: str, grows: str, write: Writer, make: Callable[[int], dict[str, Any]], path: Path
) -> None:
    costs = []
    for factor in (1, 10):
        write(make(factor), path)
        seconds, megabytes, error = measure(path, "python" if "Python" in name else "c")
        if error:
            raise RuntimeError(error)
        costs.append((seconds, megabytes))
        path.unlink()
    (seconds, megabytes), (more_seconds, more_megabytes) = costs
    print(
        f"{name:22} {grows:8} {seconds * 1e3:7.1f} {more_seconds * 1e3:8.1f} "
        f"{more_seconds / seconds:6.1f} {megabytes:7.1f} {more_megabytes:8.1f} "
        f"{more_megabytes / megabytes:6.1f}"
    )


def show_growth(path: Path) -> None:
    import torch

    def larger(factor: int) -> dict[str, Any]:
        return {"a": torch.arange(250, dtype=torch.uint8).repeat(factor * USUAL_BYTES // 250)}

    def more(factor: int) -> dict[str, Any]:
        return {f"layers.{i}.weight": torch.ones(4, 4) for i in range(factor * USUAL_COUNT)}

    def keys(factor: int) -> dict[str, Any]:
        return {f"word {i}": i for i in range(factor * 10 * USUAL_COUNT)}

    print(f"{'format':22} {'grows':8}      ms   ms x10  ratio      MB   MB x10  ratio")
    for name, write in writers().items():
        compare(name, "bytes", write, larger, path)
        if name not in ("npy", "gzipped IDX"):
            compare(name, "tensors", write, more, path)
        if name.startswith("checkpoint"):
            compare(name, "keys", write, keys, path)


def checkpoint(pickle: bytes, compression: int = zipfile.ZIP_STORED) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive:
        archive.writestr("a/data.pkl", b"\x80\x02" + pickle + b".")
        archive.writestr("a/data/0", b"\0")
    return file.getvalue()


def header(text: bytes) -> bytes:
    return struct.pack("<Q", len(text)) + text


def bombs() -> Iterator[tuple[str, bytes]]:
    million = 1_000_000
    key = b"X" + struct.pack("<I", million) + b"k" * million
    storage = b"(U\7storagectorch\nByteStorage\nU\x010U\3cpuK\1tQ"
    view = storage + b"K\0J\0\0\0\x40J\0\0\0\x40\x86K\0K\0\x86"
    yield "5 million nested lists", checkpoint(b"]" * 5 * million + b"a" * (5 * million - 1))
    yield "a tuple doubled 900 times", checkpoint(b"N" + b"q\0h\0\x86" * 900)
    yield "a 1 MB key, a million times", checkpoint(b"}" + key + b"q\0Ns" + b"h\0Ns" * million)
    yield "a deflated 200 MB pickle", checkpoint(b"N" * 200 * million, zipfile.ZIP_DEFLATED)
    yield "2^60 elements on one byte", checkpoint(b"ctorch._utils\n_rebuild_tensor\n(%btR" % view)
    yield "30 MB of nested JSON", header(b'{"a":' + b"[" * 30 * million)
    yield "15 million JSON numbers", header(b'{"a":[' + b"0," * 15 * million + b"0]}")
    yield "a 100 MB JSON header", header(b"{}" + b" " * 100 * million)
    yield "a 4 GB .npy header", b"\x93NUMPY\2\0\xff\xff\xff\xff"
    yield "a gzipped IDX that claims 4 GB", gzip.compress(b"\0\0\x08\1\xff\xff\xff\xff")


def show_refusals(path: Path) -> None:
    print(f"\n{'refused':31}      ms      MB")
    for name, contents in bombs():
        path.write_bytes(contents)
        seconds, megabytes, error = measure(path)
        if not error:
            raise RuntimeError(f"{name} was loaded")
        print(f"{name:31} {seconds * 1e3:7.1f} {megabytes:7.1f}  {error.split(path.name)[1][2:70]}")


if __name__ == "__main__":
    if sys.argv[1:]:
        load_here(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            show_growth(Path(folder, "measured"))
            show_refusals(Path(folder, "measured"))
