"""Writes the sample files beside it with PyTorch and NumPy. tests/io/test_samples.c reads them."""

import argparse
import collections
import zipfile
from pathlib import Path

import numpy as np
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
np.savez_compressed(
    folder / "arrays.npz",
    columns=np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3)),
    flag=np.array(True),
)

# Every size and offset goes into a zip64 field, as in a file of over 4 GB.
zipfile.ZIP64_LIMIT = 0
with (
    zipfile.ZipFile(folder / "zip.pt") as small,
    zipfile.ZipFile(folder / "zip64.pt", "w") as wide,
):
    for record in small.namelist():
        wide.writestr(zipfile.ZipInfo(record), small.read(record))
