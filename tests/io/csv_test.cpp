// Loading and saving CSV files, tidy, untidy and bad. npz_and_csv_check.py compares with NumPy and Python's
// csv.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <locale>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <einloom/io/csv.hpp>

#include "scratch_folder.hpp"

namespace el = einloom;
using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;
using el::testing::contents;
using el::testing::scratch_folder;
using cases = std::initializer_list<std::pair<std::string, std::string>>;

namespace {

/// The table as "1 2/3 4", or the error.
template <class T = double>
std::string loaded(const std::string& text, const el::csv_options& options = {}) {
  const scratch_folder folder;
  el::testing::write_file(folder.file, text);
  try {
    const auto table = el::load_csv<T>(folder.file, options);
    std::ostringstream out;
    out.precision(12);
    for (el::index_t i = 0; i < table.size(); ++i) {
      out << (i == 0 ? "" : i % table.extent(1) == 0 ? "/" : " ") << +table.data()[i];
    }
    return out.str();
  } catch (const el::io_error& error) {
    return error.what();
  }
}

template <class T = double>
void check_loads(cases all, const el::csv_options& options = {}) {
  for (const auto& [text, table] : all) {
    CAPTURE(text);
    CHECK(loaded<T>(text, options) == table);
  }
}

template <class T = double>
void check_refused(cases all, const el::csv_options& options = {}) {
  for (const auto& [text, cause] : all) {
    CAPTURE(text.substr(0, 200));
    CHECK_THAT(loaded<T>(text, options), ContainsSubstring("cannot load") && ContainsSubstring(cause));
  }
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

}  // namespace

TEST_CASE("an untidy CSV file loads like a clean one") {
  for (const std::string& text :
       std::initializer_list<std::string>{"1,2.5\n3,4",
                                          "1,2.5\r3,4\r",
                                          "\xef\xbb\277a;b\r\n1;2.5\r\n3;4\r\n",
                                          "1;2,5\n3;4\n",
                                          "1\t2,5\n3\t4\n",
                                          "1|2.5\n3|4\n",
                                          "  1 \t 2.5 \n3 4\n",
                                          "1 2,5\n3,0 4\n",
                                          "1 , 2.5\n 3,\t4\t\n",
                                          "\"1\",\"2,5\"\n3, \"4\" \n",
                                          "1,2.5,\n3,4,,\n",
                                          ",,\n,a,b\n,1,2.5\n,,\n,3,4\n",
                                          "\n\n1,2.5\n  \n\"\",\"\"\n3,4\n",
                                          "sep=:\na:b\n1:2.5\n3:4\n",
                                          "# 1 2 3\n1 2.5 # first\n#\n3 4\n#5 6",
                                          "1,2.5 # first, second\n3,4\n###\n",
                                          "Report 2024\n\nx,y\n-,s\n1,2.5\n3,4\n",
                                          "2024\nx,y\n1,2.5\n3,4\n",
                                          "Title,\n1,2.5\n3,4\n",
                                          "2024-01-05\n\n1,2.5\n3,4\n",
                                          "Sales, 2024\n\n1,2.5\n3,4\n",
                                          "Rate,100\nDate,2024-01-05\nx,y\n1,2.5\n3,4\n",
                                          "Run 3 of 4\n1 2.5\n3 4\n",
                                          "Sales, by year\na;b\n1;2,5\n3;4",
                                          "\"a\n1,2\n\",\"b \"\"c\"\"\"\n1,2.5\n3,4\n",
                                          "Gr\xf6\337e;\xb5m\n1;2,5\n3;4\n",
                                          "1st,2nd\n1,2.5\n3,4\n",
                                          "x.1,x.2\n1,2.5\n3,4\n",
                                          "Results 2024\t\n1\t2.5\n3\t4\n",
                                          "true,predicted\n1,2.5\n3,4\n",
                                          "f,a\n1/s,[m/s^2]\n1,2.5\n3,4\n",
                                          "1.0D+00 0.25D+01\n30.0D-01 4\n",
                                          "TRUE,+25e-1\n3.,004\n\x1a",
                                          "\xc2\2401,2.5\xe2\x80\x8b\n3,4\n",
                                          "5\" disk,size\n1,2.5\n3,4\n",
                                          "\xfe\xff\0001\0\t\0002\0,\0005\0\r\0\n\0003\0\t\0004"s}) {
    check_loads({{text, "1 2.5/3 4"}});
  }
  check_loads({{"7", "7"},
               {"Title\n\"\"\nRun 2\n7", "7"},
               {"Na\n7", "7"},
               {"1,5\n2,25\n", "1 5/2 25"},
               {"Report 2024\nvalue\n1\n\n2\n", "1/2"},
               {"\"1,5\"\n\"2,25\"\n", "1.5/2.25"},
               {"1,5;\n2,25;\n", "1.5/2.25"},
               {"a,b\n1,05\n", "1 5"},
               {"nan,-Inf,Infinity,1.#INF,false,\xe2\x88\x92.5,1e-999", "nan -inf inf inf 0 -0.5 0"},
               {",a,b\n0,1.5,2\n1,3,4\n", "0 1.5 2/1 3 4"},
               {",0,1\n0,1.5,2\n1,3,4\n", "0 1.5 2/1 3 4"},
               {"a;b\n", ""}});
}

TEST_CASE("a mark of thousands is told from a decimal mark, or the file is refused") {
  check_loads({{"1.234,5;2\n", "1234.5 2"},
               {"\"1,234.5\",2\n", "1234.5 2"},
               {"1 234,5;1'000\n", "1234.5 1000"},
               {"1\xe2\x80\257234,5\t2\n", "1234.5 2"},
               {"1,234;5\n0,5;6\n", "1.234 5/0.5 6"},
               {"1.234,5.678\n", "1.234 5.678"},
               {"Run 3\n\n1 234,5\t2\n", "1234.5 2"},
               {"1.234;5\n1.234.567;6\n", "1234 5/1234567 6"},
               {"1.234;5\n0.125;6\n", "1.234 5/0.125 6"},
               {"\"1,234\",5\n2.5,6\n", "1234 5/2.5 6"},
               {"2,5;1.234\n1.000,5;1\n", "2.5 1234/1000.5 1"}});
  check_refused({{"a,b\n\"1,234\",5\n", "line 2, cell 1: '1,234' may have a decimal mark"},
                 {"5\t1,234\n", "set .decimal"},
                 {"1.234;5\n", "set .decimal"},
                 {"2,5;1.234\n", "set .decimal"},
                 {"1,5;2\n1.5;2\n", "line 2, cell 1: '1.5' does not go with the decimal mark ',' of line 1"},
                 {"1;2\n12,34,5;2\n", "line 2"},
                 {"1;2\n1 23;2\n", "line 2"},
                 {"price\n1,5\n2,25\n", "line 2: '1,5' may be one number or several"},
                 {"1,05\n2,50\n", "may be one number"},
                 {"6,29E-01\n", "may be one number"},
                 {"1 234,5\n2 345,5\n", "may be one number"},
                 {"total\n1,234.5\n", "may be one number"},
                 {"2\n1,5\n", "set .decimal = ','"},
                 {"a,b\n1,5,2,5\n", "line 2 has 4 cells, but the header on line 1 has 2"}});
  check_refused({{"1,000;2\n", "set .decimal"}, {"1766,82 388,03\n", "either commas or blanks"}});
  check_loads({{"price\n1,5\n2\n", "1.5/2"}, {"1.234;5\n", "1234 5"}, {"\"1,234\",5\n", "1.234 5"}},
              {.decimal = ','});
  check_loads({{"5\t1,234\n", "5 1234"}, {"1.234;5\n", "1.234 5"}}, {.decimal = '.'});
  check_loads({{"price\n1,5\n", "1 5"}}, {.separator = ','});
  check_loads({{"price\n1,5\n", "1.5"}}, {.separator = ';'});
  // The cell that decides may be anywhere.
  CHECK(loaded("1.234;1\n" + repeated("1;1\n", 40'000) + "1.234,5;1\n").starts_with("1234 1/"));
}

TEST_CASE("no row that holds a value is dropped") {
  check_refused({{"1,2x,3\n4,5,6\n", "line 1, cell 2: '2x' is not a number"},
                 {"x,2,3\n4,5,6\n", "set .skip_lines = 1"},
                 {"a,b,c\nx,2\n4,5,6\n", "line 2"},
                 {"1.2.3\n4\n", "line 1"},
                 {"12kg\n4\n", "line 1"},
                 {"O.5\n4\n", "line 1"},
                 {"O.5,l.5\n3,4\n", "line 1"},
                 {"TRUE,x\nFALSE,1\n", "line 1"},
                 {"1,2,x,4\n\n4,5,6\n7,8,9\n", "line 1"},
                 {"x,2,3\n\n4,5,6\n7,8,9\n", "line 1"},
                 {"x\nErr:502\n1\n", "line 2"},
                 {"1;2\n#I/T;3\n", "line 2"},
                 {"1;2\n#YOK;3\n", "line 2"},
                 {"1;2\n#\xd0\x9d/\xd0\x94;3\n", "line 2"},
                 {"1,2\n3,x" + std::string(900'000, '#'), "line 2"},
                 {"x,2\n\n3,4\n\n5,6\n", "line 1"},
                 {"a,b\n1 kg,2 kg\n3,4\n", "line 2"},
                 {"a,b\nbroken,NA\n3,4\n", "line 2"},
                 {"about 1.5\n4\n", "line 1"},
                 {"x\nabout 2\n4\n", "line 2"},
                 {"x\n\xef\xbc\x91\n4\n", "line 2"},
                 {"$1,$2\n3,4\n", "line 1"},
                 {"a,b\nNA,NA\n1,2\n", "line 2, cell 1: 'NA' is not a number; set .missing"},
                 {"1,2\n#N/A,3\n", "line 2"},
                 {"#DIV/0!,3\n1,2\n", "line 1"},
                 {"1,2\n####,3\n", "line 2"},
                 {"1,2\na,b\n3,4\n", "line 2"},
                 {"1,2\n3,4\nTotal,6\n", "line 3"},
                 {"1,2\n\"3\"4,5\n", "line 2"},
                 {"1,2\r\n\r\n3\r\n", "line 3 has 1 cell, but line 1 has 2"},
                 {"1\n2,3,4\n5,6,7\n", "line 2"},
                 {"1,2\n3,4,5\n", "line 2, cell 3: '5' is outside the table"},
                 {"a,b,c\n1,2\n", "line 2 has 2 cells"},
                 {"1,,3\n4,5,6\n", "line 1, cell 2 is empty"},
                 {"1\t2\t\n4\t5\t6\n", "line 1, cell 3 is empty"},
                 {"1\t\t3\n\t5\t6\n", "is empty"},
                 {"a,b\n1,\n2,\n", "line 2, cell 2 is empty"},
                 {"x\n\"\"\n1\n", "line 2, cell 1 is empty"},
                 {"\"a\nb\",c\n1,2\n3,0x10\n", "line 4"},
                 {"1,2\n3,1e\n", "line 2"},
                 {"1,2\n3,5%\n", "line 2"},
                 {"name,x\nann,1\nbob,2\n", "line 2, cell 1: 'ann' is not a number"},
                 {"1,2\n\"3,4\n5,6\n", "line 2 opens a quote"},
                 {"1,2\n3,4\0\n"s, "null byte"},
                 {"", "empty"},
                 {"\n \n", "no rows"},
                 {"some\nwords\n", "no row of numbers"},
                 {"PK\3\4", ".xlsx"},
                 {"\xff\3761", "cut short"},
                 {std::string(1 << 21, '1'), "the limit"},
                 {repeated("1,", 20'000) + repeated("\n1", 20'000), "line 2 has 1 cell"}});
}

TEST_CASE("a number must fit the element type") {
  check_loads<std::int64_t>({{"9007199254740993,-9223372036854775808,1.0,1e3,1.20e1,-0",
                              "9007199254740993 -9223372036854775808 1 1000 12 0"}});
  check_loads<std::uint64_t>({{"18446744073709551615", "18446744073709551615"}});
  check_loads<std::int8_t>({{"-128,127", "-128 127"}});
  check_loads<bool>({{"TRUE,false,1,0", "1 0 1 0"}});
  check_loads<el::float16>({{"65504,0.1,inf", "65504 0.0999755859375 inf"}});
  check_refused<std::int64_t>({{"1\n9223372036854775808", "line 2"},
                               {"1.5", "not a value of int64"},
                               {"nan", "int64"},
                               {"1e19", "int64"}});
  check_refused<std::uint64_t>(
      {{"18446744073709551616", "uint64"}, {"-1", "uint64"}, {"1e99999999999", "uint64"}});
  check_refused<std::int8_t>({{"128", "int8"}, {"-129", "int8"}});
  check_refused<bool>({{"2", "bool"}});
  check_refused<el::float16>({{"65520", "float16"}});
  check_refused({{"1e309", "float64"}});
}

TEST_CASE("options take the place of guesses") {
  check_loads({{"name,2020\n1,2\n", "1 2"}}, {.skip_lines = 1});
  check_refused({{"a,b\n1,2\n", "line 1"}}, {.skip_lines = 0});
  check_loads({{"day,x,y\n2024-01-05,1,2\n\"a,\nb\",3,4\n#f00,5,6\n# 7,8\n", "1 2/3 4/5 6"}},
              {.skip_columns = 1});
  check_loads({{"Sales, 2024\n\nMon;1,5\nTue;2,5\n", "1.5/2.5"}}, {.skip_columns = 1});
  check_loads({{"1,one,2,\n3,,4,note\n", "2 1/4 3"}}, {.columns = {2, 0}});
  check_refused({{"1,2\n", "no column 2"}}, {.columns = {2}});
  check_refused({{"1,2\n", "twice"}}, {.columns = {1, 1}});
  check_refused({{"1,2\n", ".separator must be"}}, {.separator = '.'});
  check_loads({{"a,b\n,\n1,\nNA,#N/A\n\n,4\n", "-1 -1/1 -1/-1 -1/-1 4"}, {"x\n\"\"\n1\n", "-1/1"}},
              {.missing = -1});
  check_refused({{"1,2\n3\n", "line 2"}, {"1,2\n3,x\n", "line 2"}}, {.missing = -1});
  check_refused<std::int64_t>({{"1,2\n3,\n", "cannot store .missing"}}, {.missing = NAN});
}

TEST_CASE("a saved table loads with the same bits, in any locale") {
  struct commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale old = std::locale::global(std::locale(std::locale(), new commas));
  const scratch_folder folder;
  std::mt19937_64 random(1);
  for (int round = 0; round < 144; ++round) {
    auto x = el::empty<double>(round == 0 ? 9000 : 1 + round % 7, 1 + round / 48);
    for (el::index_t i = 0; i < x.size(); ++i) {
      const double any = std::bit_cast<double>(random() & ~(1ULL << 52)),
                   small = static_cast<double>(random() % 400);
      x.data()[i] = round % 4 == 0   ? any
                    : round % 4 == 1 ? small + 1.125
                    : round % 4 == 2 ? small
                                     : -small / 8;
    }
    const el::csv_format format{.separator = ",;\t |:"[round / 4 % 6], .decimal = ".,"[round / 24 % 2]};
    el::save_csv(folder.file, x, format);
    CAPTURE(contents(folder.file).substr(0, 200));
    const auto y = el::load_csv<double>(folder.file);
    REQUIRE(y.shape() == x.shape());
    CHECK(std::memcmp(x.data(), y.data(), static_cast<std::size_t>(x.size()) * sizeof(double)) == 0);
  }
  std::locale::global(old);
}

TEST_CASE("a saved header stays text") {
  const el::tensor<std::int64_t, 2> x{{1, 3, 0}, {2, 4, 0}};
  const auto saved = [&](const std::vector<std::string>& header) {
    const scratch_folder folder;
    el::save_csv(folder.file, x.slice(el::_, el::range(0, 2)), {.header = header});
    std::string text = contents(folder.file);
    CHECK(loaded(text) == "1 3/2 4");
    return text;
  };
  CHECK(saved({"a", "b"}) == "a,b\n1,3\n2,4\n");
  CHECK(saved({"2020", "2021"}).starts_with("'2020,'2021\n"));
  CHECK(saved({"=cmd()", "@x"}).starts_with("'=cmd(),'@x\n"));
  CHECK(saved({"#n", "a,\"b\"\n1,2"}).starts_with("\"#n\",\"a,\"\"b\"\"\n1,2\"\n"));
  for (const char* name : {"", "NA", "5%", "sep=;", "nan", "1;2", "x", "a 1"}) saved({name, name});
  CHECK_THROWS_WITH(saved({"a"}), ContainsSubstring("1 names, for 2 columns"));
  const scratch_folder folder;
  el::save_csv(folder.file, el::tensor<bool, 1>{true, false});
  CHECK(contents(folder.file) == "1\n0\n");
}

TEST_CASE("a full disk leaves the old CSV file") {
  const scratch_folder folder;
  el::testing::write_file(folder.file, "old");
  {
    const el::testing::file_size_limit limit(1000);
    CHECK_THROWS_AS(el::save_csv(folder.file, el::zeros<double>(1000, 3)), el::io_error);
  }
  CHECK(contents(folder.file) == "old");
  CHECK(folder.entries() == 1);
}
