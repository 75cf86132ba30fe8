"""The module of examples/python, on NumPy's arrays, and on PyTorch's if it is installed.

Usage: python_module_check.py FOLDER, where the module has been built.
"""

import importlib
import importlib.util
import sys
import threading
import unittest

import numpy as np

sys.path.insert(0, sys.argv.pop(1))
fused = importlib.import_module("fused")


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def check(found, x, bias):
    e = np.exp(np.asarray(x, np.float64) + np.asarray(bias))
    np.testing.assert_allclose(found, (e / e.sum(-1, keepdims=True)).astype(np.float32), 1e-5, strict=True)


class WithNumPy(unittest.TestCase):
    def test_any_strides(self):
        base = normal(37, 53)
        for x in [base, base.T, base[::-2, 3::5], base[:0], base[:, :1], np.broadcast_to(base[0], (4, 53))]:
            with self.subTest(shape=x.shape, strides=x.strides):
                bias = normal(2 * x.shape[1])[::-2]
                y = fused.softmax(x, bias)
                self.assertIsInstance(y, np.ndarray)
                self.assertTrue(y.flags.writeable and (y.size == 0 or not y.flags.owndata))
                check(y, x, bias)

    def test_writing_where_the_array_lies(self):
        x, bias, memory = normal(9, 9), normal(9), np.zeros((9, 18), np.float32)
        fused.softmax_into(memory[::-1, ::2].T, x, bias)
        check(memory[::-1, ::2].T, x, bias)
        self.assertFalse(memory[:, 1::2].any())
        before = x.copy()
        fused.softmax_into(x, x.T, x[0])
        check(x, before.T, before[0])

    def test_errors(self):
        x, bias = normal(2, 3), normal(3)
        self.assertRaisesRegex(ValueError, r"\(2, 3\).*\(4,\)", fused.softmax, x, normal(4))
        self.assertRaises(ValueError, fused.softmax_into, normal(5, 3), x, bias)
        self.assertRaisesRegex(ValueError, "misaligned", fused.softmax, x, np.zeros(13, "u1")[1:].view("f4"))
        for other in [x.astype(np.float64), x[0], x.astype(">f4"), [[1.0]], "x"]:
            self.assertRaises(TypeError, fused.softmax, other, bias)
        self.assertRaises(TypeError, fused.softmax_into, np.broadcast_to(x, (2, 3)), x, bias)

    def test_other_threads_run_meanwhile(self):
        x, bias, ran, gate = normal(300, 300), normal(300), [], threading.Lock()
        # The other thread then gets the GIL only if a call gives it up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        with gate:
            other = threading.Thread(target=lambda: ran.append(gate.acquire()))
            other.start()
        for _ in range(100_000):
            if ran:
                break
            fused.softmax_into(x, x, bias)
        self.assertTrue(ran)
        other.join()


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class WithPyTorch(unittest.TestCase):
    def test_any_strides(self):
        import torch

        base = torch.from_numpy(normal(37, 53))
        for x in [base, base.T, base[1::2, 3::5], base[:0], base[:1].expand(4, 53)]:
            with self.subTest(shape=x.shape, strides=x.stride()):
                bias = torch.from_numpy(normal(x.shape[1]))
                wanted = torch.softmax(x + bias, -1)
                torch.testing.assert_close(fused.softmax(x, bias), wanted)
                out = torch.zeros(x.shape[::-1]).T
                fused.softmax_into(out, x, bias.numpy())
                torch.testing.assert_close(out, wanted)


if __name__ == "__main__":
    unittest.main()
