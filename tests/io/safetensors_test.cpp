// Loading and saving safetensors files, good and bad. safetensors_package_check.py compares every type, and
// which files are refused, with the safetensors package itself.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <complex>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <einloom/core/fixed.hpp>
#include <einloom/io/safetensors.hpp>

#include "../core/elements.hpp"
#include "scratch_folder.hpp"

namespace el = einloom;
namespace fs = std::filesystem;
using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;
using el::testing::elements;
using floats = std::vector<float>;
using strings = std::vector<std::string>;

namespace {

struct model_folder : el::testing::scratch_folder {
  model_folder() { file = path / "model.safetensors"; }

  el::safetensors open(const std::string& bytes) const {
    fs::remove(file);
    std::ofstream(file, std::ios::binary) << bytes;
    return el::safetensors(file);
  }
};

std::string length_bytes(std::uint64_t length) {
  std::string bytes;
  for (int i = 0; i < 8; ++i) bytes += static_cast<char>(length >> (8 * i));
  return bytes;
}

/// The data starts `misalignment` bytes after a multiple of 8.
std::string framed(const std::string& members, const std::string& data = "", std::size_t misalignment = 0) {
  std::string header = "{" + members + "}";
  header.append((misalignment - header.size()) % 8, ' ');
  return length_bytes(header.size()) + header + data;
}

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":[)" + shape + R"(],"data_offsets":[)" +
         offsets + "]}";
}

const std::string one_and_two = "\0\0\x80\x3f\0\0\0\x40"s;
const std::string two_floats = entry("w", "F32", "2", "0,8");

}  // namespace

TEST_CASE("a safetensors file tells what it holds") {
  const model_folder folder;
  const auto file =
      folder.open(framed(entry("w", "F32", "1,2", "2,10") + R"(,"__metadata__":{"format":"pt"},)" +
                             entry("\\u00e9\\n", "BF16", "", "0,2") + "," + entry("e", "I64", "0,3", "2,2"),
                         "\xc0\x3f" + one_and_two));
  CHECK(file.names() == strings{"e", "w", "\xc3\xa9\n"});
  CHECK(file.contains("w"));
  CHECK(!file.contains("__metadata__"));
  CHECK(file.shape("w") == std::vector<el::index_t>{1, 2});
  CHECK(file.element_type("\xc3\xa9\n") == "bfloat16");
  CHECK(file.metadata() == std::map<std::string, std::string>{{"format", "pt"}});
  CHECK(elements(file.load<float, 2>("w")) == floats{1, 2});
  CHECK(file.load<float, 0>("\xc3\xa9\n", {}).item() == 1.5F);
  CHECK(file.load<float, 2>("e").shape() == std::array<el::index_t, 2>{0, 3});
  CHECK(folder.open(framed(R"("__metadata__":null)")).metadata().empty());
}

TEST_CASE("a missing or misshapen weight is an error that names it") {
  const model_folder folder;
  const auto file = folder.open(
      framed(entry("bert.norm.gamma", "F32", "1,2", "0,8") + "," + entry("bert.fc.weight", "U8", "0", "8,8"),
             one_and_two));
  const auto name = "bert.norm.gamma";
  CHECK(file.load<float, 2>(name, {-1, 2})(0, 1) == 2);
  CHECK_THROWS_WITH(
      (file.load<float, 2>(name, {2, -1})),
      "cannot load '" + folder.file.string() +
          "': 'bert.norm.gamma' is float32 of shape (1, 2), but the shape (2, -1) was asked for");
  CHECK_THROWS_WITH((file.view<float, 1>(name, {1})), EndsWith("(1, 2), but the shape (1,) was asked for"));
  CHECK_THROWS_WITH((file.load<float, 1>(name)), EndsWith("(1, 2), of rank 2, but rank 1 was asked for"));
  CHECK_THROWS_WITH((file.load<bool, 2>(name)), ContainsSubstring("which bool cannot store"));
  CHECK_THROWS_AS((file.view<float, 2>("x")), el::io_error);
  CHECK_THROWS_WITH(file.shape("bert.norm.gama"),
                    EndsWith("named 'bert.norm.gama'; the nearest name is 'bert.norm.gamma'"));
  CHECK_THROWS_WITH(file.shape("gamma"), EndsWith("the nearest name is 'bert.norm.gamma'"));
  CHECK_THROWS_WITH(file.shape("a.long.way.inside.bert.fc.weight"),
                    EndsWith("the nearest name is 'bert.fc.weight'"));
  CHECK_THROWS_WITH(file.shape("conv1"), EndsWith("it has 2, and the first is 'bert.fc.weight'"));
}

TEST_CASE("a tensor that cannot be loaded leaves the others usable") {
  const model_folder folder;
  const auto file = folder.open(framed(two_floats + "," + entry("q", "F4", "2", "8,9") + "," +
                                           entry("vast", "U8", "0,4611686018427387904", "9,9"),
                                       one_and_two + "x"));
  CHECK(file.element_type("q") == "float4_e2m1fn");
  CHECK_THROWS_WITH((file.load<float, 1>("q")), ContainsSubstring("'q' is float4_e2m1fn of shape (2,), and"));
  CHECK_THROWS_WITH((file.view<float, 2>("vast")), ContainsSubstring("too large to load as float32"));
  CHECK(elements(file.load<float, 1>("w")) == floats{1, 2});
}

TEST_CASE("a view is of the mapped file where it can be, and a copy elsewhere") {
  const model_folder folder;
  for (std::size_t misalignment = 0; misalignment < 8; ++misalignment) {
    const auto file = folder.open(framed(two_floats, one_and_two, misalignment));
    const auto first = file.view<float, 1>("w"), second = file.view<const float, 1>("w", {2});
    CHECK(elements(first) == floats{1, 2});
    CHECK(reinterpret_cast<std::uintptr_t>(first.data()) % alignof(float) == 0);
    CHECK((first.data() == second.data()) == (misalignment % 4 == 0));
  }
  const auto file = folder.open(
      framed(entry("b", "BOOL", "2", "0,2") + "," + entry("q", "F8_E4M3", "2", "2,4"), "\0\x07\x38\xc0"s));
  CHECK(elements(file.view<float, 1>("q")) == floats{1, -2});
  CHECK(*reinterpret_cast<const unsigned char*>(&file.view<bool, 1>("b")(1)) == 1);
}

TEST_CASE("a view outlives its file, and the last one unmaps it") {
  const model_folder folder;
  const auto is_mapped = [&] {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      if (line.find(folder.file.string()) != line.npos) return true;
    }
    return false;
  };
  {
    const auto last = folder.open(framed(two_floats, one_and_two)).view<float, 1>("w").slice(el::range(1, 2));
    el::save_safetensors(folder.file, {{"w", last}});
    CHECK(last(0) == 2);
    CHECK(elements(el::safetensors(folder.file).load<float, 1>("w")) == floats{2});
    CHECK(is_mapped() == fs::exists("/proc/self/maps"));
  }
  CHECK(!is_mapped());
}

TEST_CASE("loading from a file that has become shorter is an error") {
  const model_folder folder;
  const auto file = folder.open(framed(two_floats, one_and_two));
  fs::resize_file(folder.file, 8);
  CHECK_THROWS_WITH((file.load<float, 1>("w")), ContainsSubstring("became shorter"));
}

TEST_CASE("a damaged safetensors file, or another kind, is refused with the cause") {
  const model_folder folder;
  const std::string whole = framed(two_floats, one_and_two);
  std::string many_axes = "0";
  for (int axis = 0; axis < 64; ++axis) many_axes += ",1";
  const std::pair<std::string, const char*> cases[] = {
      {"", "the file is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "a Git LFS pointer"},
      {"\n<!DOCTYPE html><title>404</title>", "a web page"},
      {"PK\3\4\0\0\x08\x08\0\0archive/data.pkl"s, "a zip archive, such as PyTorch's"},
      {"\x80\2\x8a\x0al\xfc\x9c\x46\xf9", "a Python pickle"},
      {"GGUF\3\0\0\0\1\0"s, "a GGUF file"},
      {"\x93NUMPY\1\0v\0{'descr'"s, "use el::load_npy"},
      {"{\n  \"metadata\": {\"total_size\": 9},\n  \"weight_map\": {}}", "the index of a sharded model"},
      {R"({"error":"Not found"})", R"(JSON text that starts with '{"error":"Not found"}')"},
      {"Entry not found", "it starts with 'Entry not found'"},
      {std::string(99, '\0'), "it starts with zeros"},
      {whole.substr(0, 5), "cut short: the header's length"},
      {whole.substr(0, 20), "cut short: the header needs"},
      {whole.substr(0, whole.size() - 1), "cut short: the data needs 8 bytes, but only 7 are left"},
      {whole + "\n", "its last 1 bytes belong to no tensor"},
      {length_bytes(100'000'001) + "{}", "the limit is 100000000"},
      {length_bytes(UINT64_MAX) + "{}", "claims 18446744073709551615 bytes"},
      {length_bytes(2) + "[]", "not a JSON object"},
      {framed("\"w\" 1"), "not valid JSON at its byte 6: unexpected number literal; expected ':'"},
      {framed(R"("w":{"dtype":"F32","shape":[]})"), "'w' has no 'data_offsets'"},
      {framed(R"("w":["U8",[0],[0,0]])"), "'w' must be an object with"},
      {framed(R"("__metadata__":{"step":1})"), "'__metadata__' must be an object of strings"},
      {framed(entry("w", "F128", "0", "0,0")), "'w' has the unknown element type 'F128'"},
      {framed(entry("w", "U8", "-1", "0,0")), "as its 'shape'"},
      {framed(entry("w", "U8", "0", "0")), "as its 'data_offsets'"},
      {framed(entry("w", "U8", "0", "0,0,0")), "as its 'data_offsets'"},
      {framed(entry("w", "U8", many_axes, "0,0")), "more than 64 axes"},
      {framed(entry("w", "U8", "0,9223372036854775808", "0,0")), "too large for 63 bits"},
      {framed(entry("w", "F32", "4611686018427387904", "0,0")), "does not fit in 64 bits"},
      {framed(entry("w", "U8", "1099511627776", "0,1099511627776")), "the data needs 1099511627776 bytes"},
      {framed(entry("w", "U8", "1", "18446744073709551615,0"), "x"), "but its offsets are"},
      {framed(entry("w", "F32", "3", "0,8"), one_and_two), "takes 12 bytes, but its offsets are 0 and 8"},
      {framed(entry("w", "F32", "1", "4,8"), one_and_two), "4 bytes before the data of 'w'"},
      {framed(two_floats + "," + entry("v", "F32", "1", "4,8"), one_and_two), "'v' overlaps that of 'w'"},
      {framed(two_floats + "," + entry("w", "I32", "2", "0,8"), one_and_two), "'w' comes twice"}};
  for (const auto& [bytes, cause] : cases) CHECK_THROWS_WITH(folder.open(bytes), ContainsSubstring(cause));
  CHECK_THROWS_WITH(el::safetensors(folder.path), ContainsSubstring("is a directory"));
  CHECK_THROWS_AS(el::safetensors(folder.path / "absent"), el::io_error);
}

TEST_CASE("save_safetensors takes any stored data") {
  const model_folder folder;
  const el::tensor<float, 2> w{{1, 2, 3}, {4, 5, 6}};
  std::vector<el::named_tensor> tensors{{"strided", w.slice(el::_, el::range(el::_, el::_, -2))},
                                        {"span", el::span<const float, 2>(w)}};
  tensors.emplace_back("temporary", el::tensor<float, 1>{7, 8});
  tensors.emplace_back("fixed", el::fixed<float, 2>{9, 10});
  el::save_safetensors(folder.file, tensors, {{"note", "\"\n"}});
  const el::safetensors file(folder.file);
  CHECK(elements(file.load<float, 2>("strided", {2, 2})) == floats{3, 1, 6, 4});
  CHECK(elements(file.load<float, 2>("span")) == elements(w));
  CHECK(elements(file.load<float, 1>("temporary")) == floats{7, 8});
  CHECK(elements(file.load<float, 1>("fixed")) == floats{9, 10});
  CHECK(file.metadata().at("note") == "\"\n");
}

TEST_CASE("a refused save_safetensors leaves the old file") {
  const model_folder folder;
  const el::tensor<float, 1> x{1, 2};
  el::save_safetensors(folder.file, {{"x", x}});
  const std::string before = el::testing::contents(folder.file);
  const std::pair<el::named_tensor, const char*> cases[] = {
      {{"x", x}, "'x' is given twice"},
      {{"__metadata__", x}, "keeps for itself"},
      {{"\xff", x}, "not UTF-8"},
      {{"z", el::zeros<std::complex<double>>(1)}, "'z' is complex128"}};
  for (const auto& [second, cause] : cases) {
    CHECK_THROWS_WITH(el::save_safetensors(folder.file, {{"x", x}, second}), ContainsSubstring(cause));
  }
  CHECK(el::testing::contents(folder.file) == before);
  CHECK(folder.entries() == 1);
}
