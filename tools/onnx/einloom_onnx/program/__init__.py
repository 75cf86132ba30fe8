"""A model as a list of C++ statements on typed tensors, and the NumPy-like functions that build it.

Each function computes its result at once if the operands are known, even as expressions in the extents.
"""
