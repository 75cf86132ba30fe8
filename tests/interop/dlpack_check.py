"""NumPy, and PyTorch if it is installed, as producers and consumers of DLPack tensors.

Usage: dlpack_check.py BRIDGE, where that is the library built from dlpack_bridge.cpp.
"""

import ctypes
import importlib.util
import sys
import unittest
import weakref

import numpy as np

bridge = ctypes.PyDLL(sys.argv.pop(1))
bridge.every_second_column.restype = ctypes.c_void_p
bridge.every_second_column.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.POINTER(ctypes.c_char_p)]
api = ctypes.pythonapi
api.PyCapsule_GetPointer.restype = ctypes.c_void_p
api.PyCapsule_GetPointer.argtypes = api.PyCapsule_SetName.argtypes = [ctypes.py_object, ctypes.c_char_p]
api.PyCapsule_New.restype = ctypes.py_object
api.PyCapsule_New.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]

TYPES = ["bool", "int8", "uint16", "int64", "float16", "float32", "float64", "complex64", "complex128"]
# A capsule keeps only a pointer to its name.
LEGACY = (b"dltensor", b"used_dltensor")
VERSIONED = (b"dltensor_versioned", b"used_dltensor_versioned")


class ThroughEinloom:
    """What the bridge makes of an array, for one consumer."""

    def __init__(self, array, kind):
        self.name, used = LEGACY if kind == "legacy" else VERSIONED
        capsule = array.__dlpack__() if kind == "legacy" else array.__dlpack__(max_version=(1, 0))
        given = api.PyCapsule_GetPointer(capsule, self.name)
        api.PyCapsule_SetName(capsule, used)
        message = ctypes.c_char_p()
        self.pointer = bridge.every_second_column(given, kind.encode(), message)
        if self.pointer is None:
            raise ValueError(message.value.decode())

    def __dlpack__(self, **_):
        return api.PyCapsule_New(self.pointer, self.name, None)

    def __dlpack_device__(self):
        return (1, 0)


def counting(dtype="float32"):
    return np.arange(2, 32).reshape(5, 6).astype(dtype)


class WithNumPy(unittest.TestCase):
    def test_types_and_strides(self):
        for kind in [*TYPES, "legacy"]:
            base = counting("float32" if kind == "legacy" else kind)
            for x in [base, base.T, base[::-2, 1:], base[:, ::-1], base[2:3], base[:0]]:
                with self.subTest(kind=kind, shape=x.shape, strides=x.strides):
                    x[:1, :1] = 0
                    y = np.from_dlpack(ThroughEinloom(x, kind))
                    np.testing.assert_array_equal(y, x[:, ::2], strict=True)
                    self.assertTrue(x.size == 0 or (x[0, 0] == 1 and y.ctypes.data == x.ctypes.data))

    def test_the_producer_lives_as_long_as_the_consumer(self):
        for kind in ["float32", "legacy"]:
            x = counting()
            watched, y = weakref.ref(x), np.from_dlpack(ThroughEinloom(x, kind))
            del x
            self.assertIsNotNone(watched())
            del y
            self.assertIsNone(watched())

    def test_read_only(self):
        x = np.broadcast_to(counting()[0], (3, 6))
        y = np.from_dlpack(ThroughEinloom(x, "const"))
        np.testing.assert_array_equal(y, x[:, ::2])
        self.assertFalse(y.flags.writeable)
        self.assertTrue(np.from_dlpack(ThroughEinloom(counting(), "float32")).flags.writeable)

    def test_a_refusal_gives_the_array_back(self):
        for x, words in [
            (np.broadcast_to(counting(), (5, 6)), "read-only"),
            (counting("float64"), "float64, not float32"),
            (counting()[0], "rank 1, not 2"),
            (np.zeros(17, np.uint8)[1:].view(np.float32).reshape(2, 2), "not aligned"),
        ]:
            before = sys.getrefcount(x)
            self.assertRaisesRegex(ValueError, words, ThroughEinloom, x, "float32")
            self.assertEqual(sys.getrefcount(x), before)


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class WithPyTorch(unittest.TestCase):
    def test_types_and_strides(self):
        import torch

        for kind in [*TYPES, "bfloat16", "legacy"]:
            base = torch.from_numpy(counting()).to(getattr(torch, kind, torch.float32))
            for x in [base, base.T, base[1::2, 1:], base[:1].expand(3, 6), base[:0]]:
                with self.subTest(kind=kind, shape=x.shape, strides=x.stride()):
                    y = torch.from_dlpack(ThroughEinloom(x, kind))
                    self.assertTrue(y.dtype == x.dtype and torch.equal(y, x[:, ::2]))
                    self.assertTrue(x.numel() == 0 or (x[0, 0].item() == 1 and y.data_ptr() == x.data_ptr()))

    def test_the_producer_lives_as_long_as_the_consumer(self):
        import torch

        x = counting()
        watched, y = weakref.ref(x), torch.from_dlpack(ThroughEinloom(torch.from_numpy(x), "float32"))
        del x
        self.assertIsNotNone(watched())
        del y
        self.assertIsNone(watched())


if __name__ == "__main__":
    unittest.main()
