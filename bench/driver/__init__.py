"""The parts of run.py. Importing it sets the environment that NumPy reads when it is first imported."""

import os

# These two make OpenBLAS choose slower kernels.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
