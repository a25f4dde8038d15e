"""What the tests need of their process."""

import os
import signal

# The first OpenCL device stands in for a Mac's GPU.
os.environ.setdefault("WICK_MPS", "opencl:0")

# A shell starts its background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
