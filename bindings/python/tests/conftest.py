"""The first OpenCL device stands in for a Mac's GPU."""

import os

os.environ.setdefault("WICK_MPS", "opencl:0")
