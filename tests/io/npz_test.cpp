// Loading, saving and inspecting .npz archives, good and bad. npz_and_csv_check.py compares with NumPy.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include <einloom/io.hpp>

#include "scratch_folder.hpp"

namespace el = einloom;
using Catch::Matchers::ContainsSubstring;
using el::testing::contents;
using el::testing::scratch_folder;
using el::testing::write_file;

namespace {

const el::tensor<float, 1> values{1, 2, 3, 4, 5, 6};

/// An archive whose member "x.npy" holds `bytes`.
std::string archive_of(const scratch_folder& folder, const std::string& bytes, bool compress) {
  el::detail::zip_writer writer(folder.file, compress);
  writer.open_member("x.npy", bytes.size());
  writer.write(bytes.data(), bytes.size());
  writer.close_member();
  writer.commit();
  return contents(folder.file);
}

std::string outcome(const scratch_folder& folder, const std::string& bytes,
                    const el::npz_options& options = {}) {
  write_file(folder.file, bytes);
  try {
    const auto x = el::npz(folder.file, options).load<float, 1>("x");
    return x.size() == values.size() && std::equal(x.data(), x.data() + x.size(), values.data()) ? "right"
                                                                                                 : "wrong";
  } catch (const el::io_error& error) {
    return error.what();
  }
}

std::string with_field(std::string bytes, const char* signature, std::size_t offset, std::size_t width,
                       std::uint64_t value) {
  return bytes.replace(bytes.rfind(signature) + offset, width,
                       el::detail::zip_record{}.add(width, value).text);
}

std::string printed(const el::file_info& info) {
  std::ostringstream out;
  out << info;
  return out.str();
}

}  // namespace

TEST_CASE("an archive keeps its arrays' names, types and shapes") {
  const scratch_folder folder;
  for (const auto save : {el::save_npz, el::save_npz_compressed}) {
    save(folder.file,
         {{"x", values}, {"half", el::tensor<el::bfloat16, 1>{1.5F}}, {"none", el::tensor<float, 1>()}});
    const el::npz file(folder.file);
    CHECK(file.names() == std::vector<std::string>{"half", "none", "x"});
    CHECK((file.contains("x.npy") && !file.contains("y")));
    CHECK(file.load<float, 1>("half")(0) == 1.5F);
    CHECK(file.load<float, 1>("none").size() == 0);
    CHECK(printed(el::inspect(folder.file)) ==
          "half: float32 of shape (1,)\nnone: float32 of shape (0,)\nx: float32 of shape (6,)");
    CHECK_THROWS_WITH((file.load<float, 1>("halve")), ContainsSubstring("the nearest name is 'half'"));
    CHECK_THROWS_WITH((file.load<float, 0>("x")),
                      ContainsSubstring("in 'x.npy', it holds float32 of shape (6,), of rank 1"));
    for (const char* name : {"x", "../x", "/x", "\xff", "\xc0\x80"}) {
      CHECK_THROWS_AS(save(folder.file, {{"x", values}, {name, values}}), el::io_error);
    }
    {
      const el::testing::file_size_limit limit(100);
      CHECK_THROWS_AS(save(folder.file, {{"y", values}}), el::io_error);
    }
    CHECK(outcome(folder, contents(folder.file)) == "right");
    CHECK(folder.entries() == 1);
  }
}

TEST_CASE("an array may be named like a file of macOS's attributes") {
  const scratch_folder folder;
  el::save_npz(folder.file, {{"._x", values}});
  CHECK(el::npz(folder.file).names() == std::vector<std::string>{"._x"});
}

TEST_CASE("an archive may have more than 65,535 members") {
  const scratch_folder folder;
  std::vector<el::named_tensor> arrays;
  for (int k = 0; k < 65'537; ++k) arrays.emplace_back(std::to_string(k), values);
  el::save_npz(folder.file, arrays);
  const el::npz file(folder.file);
  CHECK(file.names().size() == arrays.size());
  CHECK(file.load<float, 1>("65536")(5) == 6);
}

TEST_CASE("a damaged archive is refused, and never gives other values") {
  const scratch_folder folder;
  el::save_npy(folder.file, values);
  const std::string npy = contents(folder.file);
  CHECK_THAT(outcome(folder, npy), ContainsSubstring("use el::load_npy"));
  for (const bool compress : {false, true}) {
    const std::string good = archive_of(folder, npy, compress);
    for (std::size_t at = 0; at < good.size(); ++at) {
      CHECK_THAT(outcome(folder, good.substr(0, at)), ContainsSubstring("cannot load"));
      std::string changed = good;
      changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
      CHECK(outcome(folder, changed) != "wrong");
    }
    const auto with_entry = [&](std::size_t offset, std::size_t width, std::uint64_t value) {
      return outcome(folder, with_field(good, "PK\1\2", offset, width, value));
    };
    CHECK_THAT(with_entry(8, 2, 1), ContainsSubstring("encrypted"));
    CHECK_THAT(with_entry(16, 4, 1), ContainsSubstring("CRC"));
    CHECK_THAT(with_entry(20, 4, 1 << 30), ContainsSubstring("no room"));
    CHECK_THAT(with_entry(24, 4, 1 << 30), ContainsSubstring("cannot hold"));
    CHECK_THAT(outcome(folder, with_field(good, "PK\5\6", 12, 4, 1 << 30)),
               ContainsSubstring("does not have"));
    CHECK_THAT(outcome(folder, with_field(good, "PK\5\6", 10, 2, 2)), ContainsSubstring("claims 2 members"));
    CHECK(outcome(folder, with_field(good, "PK\5\6", 20, 2, 34) + "PK\5\6" + std::string(30, 'x')) ==
          "right");
    const el::index_t many = el::index_t{1} << 40;
    const std::string boast = el::detail::npy_header_bytes(el::detail::dtype::f32, &many, 1);
    CHECK_THAT(outcome(folder, archive_of(folder, boast, compress)), ContainsSubstring("cut short"));
  }
  const std::string padded = archive_of(folder, npy + std::string(1 << 21, '\0'), true);
  CHECK_THAT(outcome(folder, padded), ContainsSubstring("bytes follow the array"));
  CHECK_THAT(outcome(folder, padded, {.inflate_limit = 1000}), ContainsSubstring(".inflate_limit is 1000"));
  CHECK_THAT(outcome(folder, with_field(padded, "PK\1\2", 24, 4, npy.size())),
             ContainsSubstring("inflates past"));
}

TEST_CASE("inspect knows each format by its contents") {
  const scratch_folder folder;
  const auto path = folder.path / "data";
  el::save_npy(path, values);
  CHECK(el::inspect(path).format == "npy");
  CHECK(el::inspect(path)[0] == el::array_info{"", "float32", {6}});
  el::save_safetensors(path, {{"b\33[2J", el::tensor<el::bfloat16, 1>{1.5F}}, {"a", values}});
  CHECK(printed(el::inspect(path)) == "a: float32 of shape (6,)\nb?[2J: bfloat16 of shape (1,)");
  write_file(path, "a;b\n1;2\n;\n3;4\n");
  CHECK(printed(el::inspect(path)) == "text of shape (2, 2)");
  write_file(folder.file, "<html>1");
  CHECK_THROWS_WITH(el::inspect(folder.file), ContainsSubstring("not a .npy file"));
  CHECK_THROWS_AS(el::inspect(folder.path / "missing"), el::io_error);
}
