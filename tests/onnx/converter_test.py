"""The converter's names, refusals, files, extents and cuts. Nothing here is compiled."""

import contextlib
import io
import operator
import random
import re
import tempfile
import unittest
from pathlib import Path

import harness
import numpy as np
import onnx
from building import Builder, transformer
from safetensors.numpy import load_file

import einloom_onnx
from einloom_onnx.command import main
from einloom_onnx.cpp.integers import HOST, integer_code
from einloom_onnx.cpp.names import Names, plain_text
from einloom_onnx.program import extents


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file, self.out = self.folder / "net/net.onnx", self.folder / "out"
        self.file.parent.mkdir()

    def command(self, model: onnx.ModelProto | bytes, *options: str) -> tuple[int, str]:
        self.file.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        with contextlib.redirect_stderr(io.StringIO()) as errors, contextlib.redirect_stdout(io.StringIO()):
            return main([str(self.file), "-o", str(self.out), *options]), errors.getvalue()

    def assert_refused(
        self, model: onnx.ModelProto | bytes, *texts: str, options: tuple[str, ...] = ()
    ) -> None:
        status, message = self.command(model, *options)
        self.assertEqual(status, 1)
        for text in texts:
            self.assertIn(text, message)
        self.assertFalse(self.out.exists())


class Refusals(InFolder):
    def test_all_problems_come_in_one_message(self) -> None:
        b = Builder(19)
        x, axes = b.input("x", [2, 3, 3]), b.input("axes", [1], onnx.TensorProto.INT64)
        b.input("words", [2], onnx.TensorProto.STRING)
        mystery = b.Mystery(b.Mystery(x, domain="acme"), domain="acme", name="second")
        inner = Builder(prefix="inner")
        branch = inner.model(inner.DFT(x)).graph
        outputs = (
            b.ReduceSum(b.Det(x), axes),
            b.Pad(mystery, [0] * 6, mode="spiral"),
            b.Cast(mystery, to=onnx.TensorProto.FLOAT8E5M2),
            b.RandomUniformLike(mystery),
            b.Relu(x, slope=1),
            b.If(mystery, then_branch=branch, else_branch=branch),
        )
        texts = (
            "acme.Mystery",
            "1 more",
            "Det",
            "DFT",
            "--constant axes=",
            "spiral",
            "float8e5m2",
            "string",
            "Random",
            "slope",
        )
        model = b.model(*outputs)
        model.opset_import.add(domain="acme", version=1)
        self.assert_refused(model, *texts)

    def test_an_invalid_node_is_told_what_is_wrong(self) -> None:
        b = Builder(17)
        x = b.input("x", [2, 3])
        model = b.model(b.Gelu(x), b.Einsum(x, equation="ij->ik"), b.Flatten(x, axis=3))
        self.assert_refused(model, "newer than the model's operator set, 17", "no operand has", "no axis 3")

    def test_a_node_that_no_output_needs_is_not_a_problem(self) -> None:
        b = Builder()
        b.Det(b.input("x", [2, 2]))
        self.assertEqual(self.command(b.model(b.Relu("x"))), (0, ""))

    def test_options_do_what_the_refusals_say(self) -> None:
        b = Builder()
        model = b.model(b.ReduceSum(b.input("x", None), b.input("axes", [2], onnx.TensorProto.INT64)))
        shape = ("--shape", "x=n,3,n")
        self.assert_refused(model, "--shape x=")
        for value, text in (
            ("[1]", "shape (1,)"),
            ("0.5,1", "int64"),
            ("no.npy", "no.npy"),
            ("0,7", "no axis 7"),
        ):
            self.assert_refused(model, text, options=(*shape, "--constant", f"axes={value}"))
        self.assert_refused(model, "no input 'y'", options=("--constant", "y=1"))
        np.save(self.folder / "axes.npy", [0, -1])
        onnx.save_tensor(onnx.numpy_helper.from_array(np.array([0, 2])), self.folder / "axes.pb")
        for value in ("[0, 2]", "0,-1", self.folder / "axes.npy", self.folder / "axes.pb"):
            self.assertEqual(self.command(model, *shape, "--constant", f"axes={value}"), (0, ""))
            self.assertIn("el::sum(x, el::axes<0, 2>, el::keepdims)", (self.out / "net.hpp").read_text())


class Files(InFolder):
    def test_damage_gives_a_message_or_a_model(self) -> None:
        b, y = transformer(1)
        whole, choose = b.model(y).SerializeToString(), random.Random(1)
        for content in (
            b"",
            b"hello\n",
            whole[: len(whole) // 2],
            b"version https://git-lfs.github.com/spec/v1",
        ):
            self.assert_refused(content, "cannot read")
        statuses = set()
        for _ in range(150):
            damaged = bytearray(whole)
            for _ in range(choose.randint(1, 3)):
                damaged[choose.randrange(len(whole))] = choose.randrange(256)
            status, message = self.command(bytes(damaged))
            self.assertEqual(bool(status), message.startswith("einloom-onnx: "))
            statuses.add(status)
        self.assertEqual(statuses, {0, 1})

    def with_external_weight(self, location: str, offset: int = 4) -> onnx.ModelProto:
        b = Builder()
        model = b.model(b.Add(b.input("x", [3]), b.constant(np.zeros(3), "shift")))
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset)
        model.graph.initializer[0].ClearField("raw_data")
        return model

    def test_external_data_stays_in_the_folder(self) -> None:
        for file in (self.folder / "outside", self.file.parent / "inside"):
            np.arange(4, dtype=np.float32).tofile(file)
        (self.file.parent / "link").symlink_to(self.folder / "outside")
        for location in ("../outside", str(self.folder / "outside"), "link", "..\\outside", "../net/inside"):
            self.assert_refused(self.with_external_weight(location), "outside the model's folder")
        self.assert_refused(self.with_external_weight("missing"), "no file 'missing'")
        self.assert_refused(self.with_external_weight("inside", 8), "12 bytes at offset 8")
        self.assertEqual(self.command(self.with_external_weight("inside")), (0, ""))
        self.assertEqual(load_file(self.out / "net.safetensors")["shift"].tolist(), [1, 2, 3])

    def test_a_failed_write_changes_nothing(self) -> None:
        b = Builder()
        (self.out / "net.hpp").mkdir(parents=True)
        (self.out / "net.safetensors").write_text("old")
        status, message = self.command(b.model(b.Relu(b.input("x", [1]))))
        self.assertEqual((status, (self.out / "net.safetensors").read_text()), (1, "old"), message)
        self.assertEqual(len(list(self.out.iterdir())), 2)


class Naming(unittest.TestCase):
    def test_no_name_is_a_macro(self) -> None:
        result = harness.compiler(
            "-std=gnu++20", "-dM", "-E", "-xc++", "-include", "unistd.h", harness.HERE / "run_model.hpp"
        )
        macros = set(re.findall(r"#define (\w+)", result.stdout))
        self.assertLessEqual({"errno", "NAN"}, macros)
        self.assertEqual({Names().new(macro) for macro in macros} & macros, set())

    def test_names_are_distinct_identifiers(self) -> None:
        wishes = [
            "",
            "_",
            "a.b",
            "a/b",
            "a_b_2",
            "A__B",
            "9",
            "class",
            "\u202e",
            "é",
            "x" * 999,
            "x" * 998,
            "sa",
            "sa",
        ]
        names = Names()
        found = [names.new(wish) for wish in wishes]
        self.assertEqual(len(set(found)), len(wishes))
        for name in found:
            self.assertRegex(name, r"\A[a-z][a-z0-9]*(_[a-z0-9]+)*\Z")

    def test_the_converter_writes_no_internal_name(self) -> None:
        b, y = transformer(1)
        sources = Path(einloom_onnx.__file__).parent.rglob("*.py")
        for text in (b.converted(y).header, *(file.read_text() for file in sources)):
            self.assertNotRegex(text, r"\bdetail\b")

    def test_a_long_comment_is_not_broken(self) -> None:
        b = Builder()
        x = b.input("x" * 60, [letter * 40 for letter in "abc"])
        lines = b.converted(b.Relu(x, called="y" * 60)).header.splitlines()
        shape = ", ".join(letter * 40 for letter in "abc")
        self.assertEqual(sum(f"({shape})" in line.partition("///")[2] for line in lines), 2)

    def test_text_stays_in_its_line_and_its_string(self) -> None:
        self.assertEqual(plain_text('a\r\n"b\\ */ ??/ \u2028\u202e\0'), "a _b_ _/ _/ _")


class Extents(unittest.TestCase):
    def test_symbols_agree_with_integers(self) -> None:
        choose = random.Random(2)
        rules = [
            *((f, f) for f in (operator.add, operator.sub, operator.mul)),
            (extents.minimum, min),
            (extents.maximum, max),
            (extents.less, operator.lt),
            (extents.equal, operator.eq),
            (lambda a, b: extents.quotient(a, b), operator.floordiv),
            (extents.ceiling_quotient, lambda a, b: -(-a // b)),
            (extents.truncated_quotient, lambda a, b: int(a / b)),
        ]
        scope = {"min": min, "max": max, "product": operator.mul, "quotient": operator.floordiv}
        names = {extents.named("m"): "m", extents.named("n"): "n", extents.named("s", signed=True): "s"}
        for _ in range(500):
            values = {"m": choose.randrange(5), "n": choose.randrange(9), "s": choose.randrange(-9, 9)}
            known = [*((symbol, values[name]) for symbol, name in names.items()), (1, 1), (2, 2), (-3, -3)]
            for _ in range(5):
                (a, x), (b, y), (symbolic, plain) = (
                    choose.choice(known),
                    choose.choice(known),
                    choose.choice(rules),
                )
                with contextlib.suppress(ZeroDivisionError):
                    value = int(plain(x, y))
                    known.append((symbolic(a, b), value))
                    code = re.sub(r"<el::index_t>|\w+::", "", integer_code(known[-1][0], names, HOST))
                    self.assertEqual(eval(code, scope | values), value, (code, values))

    def test_a_large_float_is_no_extent(self) -> None:
        b = Builder()
        x = b.input("x", ["n"])
        y = b.Add(x, b.Where(b.Greater(b.Shape(x), [1]), -1e30, 0.0))
        self.assertIn("-1e+30F", b.converted(y).header)

    def test_a_shape_from_a_tensor_gives_short_code(self) -> None:
        b = Builder()
        y = b.Reshape(b.input("x", list("abcde")), b.input("shape", [5], onnx.TensorProto.INT64))
        self.assertLess(len(b.converted(y).header), 8000)


class Cutting(unittest.TestCase):
    def test_layers_are_recognised_and_share_a_function(self) -> None:
        b, y = transformer(7)
        code = b.converted(y).code
        self.assertEqual([call.name for call in code.calls], ["part", *["block"] * 7])
        for layer, count in (("linear", 4), ("attention", 1), ("gelu", 1), ("layer_norm", 1)):
            self.assertEqual(code.functions.count(f"el::nn::{layer}("), count)

    def test_no_function_is_larger_than_the_size(self) -> None:
        b, choose = Builder(), random.Random(3)
        x = b.input("x", ["n"])
        for _ in range(2000):
            x = choose.choice((b.Add, b.Mul, b.Max))(x, choose.random())
        calls = b.converted(x).code.calls
        self.assertEqual(sum(len(call.f.statements) for call in calls), 2000)
        self.assertLessEqual(max(sum(each.cost for each in call.f.statements) for call in calls), 500)
        self.assertLess(len(calls), 12)

    def test_the_parts_of_large_layers_are_shared_too(self) -> None:
        b, y = transformer(5)
        names = [call.name for call in b.converted(y, function_size=100).code.calls[1:]]
        self.assertGreater(len(names), 5)
        self.assertEqual(names, names[: len(names) // 5] * 5)

    def test_layers_that_differ_in_a_number_do_not_share(self) -> None:
        b = Builder()
        x = b.input("x", ["n", 4])
        for slope in (0.1, 0.1, 0.2, 0.1):
            x = b.LeakyRelu(
                b.MatMul(
                    b.Tanh(b.MatMul(b.Sin(b.MatMul(x, b.normal(4, 4))), b.normal(4, 4))), b.normal(4, 4)
                ),
                alpha=slope,
            )
        self.assertIn("0.2F", b.converted(x).header)


if __name__ == "__main__":
    unittest.main()
