"""Writes the sample files beside it with PyTorch, NumPy and safetensors.

tests/io/test_samples.c reads them. The files named wick.* are not made here: they hold what the
first version of wick wrote, and must never be made again.
"""

import argparse
import collections
import gzip
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
import safetensors.torch
import torch

folder = Path(__file__).parent
base = torch.arange(6, dtype=torch.float32)
weights = collections.OrderedDict(weight=torch.nn.Parameter(base.view(2, 3).t()), tail=base[4:])
weights._metadata = {"": {"version": 1}}
checkpoint = {
    "model": weights,
    7: [
        torch.Size([2, 3]),
        torch.bfloat16,
        torch.device("cuda", 1),
        -(2**70),
        b"\x00\xff",
    ],
    "args": argparse.Namespace(lr=0.5),
    "counts": torch.tensor([3, -4], dtype=torch.int16),
}
checkpoint["self"] = checkpoint

torch.save(checkpoint, folder / "zip.pt")
torch.save(checkpoint, folder / "protocol5.pt", pickle_protocol=5)
torch.save(checkpoint, folder / "old.pt", _use_new_zipfile_serialization=False)

tagged, parameter = base[1:3], torch.nn.Parameter(base[:2])
tagged.note = parameter.note = b""
objects = [
    (tagged, parameter, torch.tensor([3, -4], dtype=torch.int16), torch.zeros(0, 3)),
    ({1}, frozenset([2]), bytearray(b"3"), 1 + 2j),
    (collections.deque([4]), collections.defaultdict(list, a=[70000])),
    (np.float32(0.5), PurePosixPath("a b/π"), torch.device("cpu")),
]
torch.save(objects, folder / "objects.pt", pickle_protocol=5)

columns = np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3))
np.save(folder / "columns.npy", columns)
np.savez(folder / "stored.npz", columns=columns, flag=np.array(True))
np.savez_compressed(folder / "arrays.npz", columns=columns, flag=np.array(True))
safetensors.torch.save_file(
    {"rows": base.view(2, 3).bfloat16(), "counts": checkpoint["counts"]},
    folder / "tensors.safetensors",
    {"format": "pt"},
)
idx = bytes([0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, *range(6)])
(folder / "images.idx.gz").write_bytes(gzip.compress(idx, mtime=0))


def repack(name, compression):
    with (
        zipfile.ZipFile(folder / "zip.pt") as plain,
        zipfile.ZipFile(folder / name, "w") as repacked,
    ):
        for record in plain.namelist():
            repacked.writestr(zipfile.ZipInfo(record), plain.read(record), compression)


# Every size and offset goes into a zip64 field, as in a file of over 4 GB.
zipfile.ZIP64_LIMIT = 0
repack("zip64.pt", zipfile.ZIP_STORED)
repack("deflated.pt", zipfile.ZIP_DEFLATED)
