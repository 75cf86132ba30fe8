"""The parts of run.py. Importing it sets the environment that NumPy reads when it is first imported."""

import os

# These two make OpenBLAS choose slower kernels.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Its idle threads spin for 2^24 cycles, not 2^28. That outlasts the gaps in a turn, and little more.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "24"
