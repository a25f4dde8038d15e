"""Files of over 4 GB in each format, from the library that defines it to wick and back.

It needs 10 GB of memory, 9 GB in the temporary folder and a few minutes, so it is run by hand:

    make extension && PYTHONPATH=bindings/python \\
        .venv/bin/python tests/torture/parsers/large_files.py
"""

import ctypes
import gzip
import struct
import tempfile
import time
import zipfile
from contextlib import contextmanager
from ctypes import c_int64, c_uint64, c_void_p
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

import wick

ROWS, COLUMNS = 1100, 1_000_000
INT32 = wick._types.DTYPES.index(wick.int32) + 1
NO_VALUE = 0xFE << 56

library = ctypes.PyDLL(wick._C.__file__)
library.wk_error_message.restype = ctypes.c_char_p

# Mostly zeros, which take no memory and compress quickly. `last` comes after 4 GB in the file.
large = np.zeros((ROWS, COLUMNS), "i4")
large[:, ::99_999] = np.arange(ROWS * 11).reshape(ROWS, 11)
ARRAYS = {"large": large, "last": np.array([[1, -2, 3]], "i4")}
TENSORS = {name: torch.from_numpy(array) for name, array in ARRAYS.items()}


def call(name, *arguments):
    function = getattr(library, f"wk_{name}")
    function.restype = c_uint64
    return function(*(c_uint64(each) if isinstance(each, int) else each for each in arguments))


def check(status):
    assert status == 0, library.wk_error_message().decode()


@contextmanager
def scope():
    begun = call("scope_begin")
    yield
    check(call("scope_end", begun))
    check(call("device_empty_cache", wick.device("cpu")._id))


def assert_holds(value, array):
    tensor, row = call("value_to_tensor", value), np.empty_like(array[0])
    for index, expected in enumerate(array):
        place = c_void_p(row.ctypes.data)
        check(call("to_data", call("select", tensor, 0, index), place, c_int64(row.nbytes), INT32))
        assert np.array_equal(row, expected)


def write_npy(path):
    with path.open("wb") as file:
        np.save(file, large)


def write_npz(path, compression):
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for name, array in ARRAYS.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array)


def write_idx(path, opener):
    with opener(path, "wb") as file:
        file.write(struct.pack(">III", 0xC02, ROWS, COLUMNS))
        for row in large:
            file.write(row.astype(">i4"))


# How the other library writes each format and, if wick writes it too, how wick does and that reads.
FORMATS = {
    "checkpoint": (
        partial(torch.save, TENSORS),
        lambda value, path: call("save", value, path),
        torch.load,
    ),
    "old checkpoint": (partial(torch.save, TENSORS, _use_new_zipfile_serialization=False),),
    "safetensors": (
        partial(safetensors.torch.save_file, TENSORS),
        lambda value, path: call("save_safetensors", value, NO_VALUE, path),
        safetensors.torch.load_file,
    ),
    "npy": (
        write_npy,
        lambda value, path: call("save_npy", call("value_to_tensor", value), path),
        lambda path: {"large": np.load(path, mmap_mode="r")},
    ),
    "npz": (partial(write_npz, compression=zipfile.ZIP_STORED),),
    "compressed npz": (partial(write_npz, compression=zipfile.ZIP_DEFLATED),),
    "IDX": (partial(write_idx, opener=open),),
    "gzipped IDX": (partial(write_idx, opener=partial(gzip.open, compresslevel=1)),),
}


def try_format(path, has_names, write, save=None, read=None):
    names = list(ARRAYS) if has_names else ["large"]
    write(path)
    with scope():
        value = call("load_any", bytes(path))
        for name in names:
            item = call("value_get", value, name.encode()) if has_names else value
            assert_holds(item, ARRAYS[name])
        path.unlink()
        if save:
            check(save(value, bytes(path)))
    if read:
        loaded = read(path)
        for name in names:
            assert all(
                np.array_equal(*rows) for rows in zip(loaded[name], ARRAYS[name], strict=True)
            )
        path.unlink()


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, ways in FORMATS.items():
            start = time.monotonic()
            try_format(Path(folder, "large"), name != "npy" and "IDX" not in name, *ways)
            print(f"{name}: right, in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
