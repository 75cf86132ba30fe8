"""Controls the OpenBLAS that NumPy uses."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np


def function(name: str) -> Any:
    """NumPy's wheels rename OpenBLAS's functions. None if it uses another BLAS."""
    numpy = ctypes.CDLL(str(next(Path(np.__file__).parent.glob("_core/_multiarray_umath*.so"))))
    spellings = (f"{prefix}openblas_{name}{suffix}" for prefix in ("scipy_", "") for suffix in ("64_", ""))
    return next((getattr(numpy, spelling) for spelling in spellings if hasattr(numpy, spelling)), None)


def configuration() -> str | None:
    """Its name, version and choice of kernels."""
    if describe := function("get_config"):
        describe.restype = ctypes.c_char_p
        return " ".join(describe().decode().split())
    return None


def set_threads(threads: int) -> None:
    if set_number := function("set_num_threads"):
        set_number(threads)
