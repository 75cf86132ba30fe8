// libFuzzer target for the CSV reader. The first byte picks the options. The quick way to read a number must
// also agree with the general one.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include <einloom/io/csv.hpp>

#include "fuzz_file.hpp"

namespace el = einloom;

namespace {

template <class T>
void probe(const std::string& text, const el::csv_options& options) {
  T quick{}, general{};
  const std::string padded = text + std::string(el::detail::text_padding, '\0');
  if (const char* end = el::detail::store_plain_number(padded.c_str(), '.', quick)) {
    const auto number = el::detail::parse_number({padded.c_str(), end});
    if (!number || !el::detail::store_number(number, general) ||
        std::memcmp(&quick, &general, sizeof quick) != 0)
      std::abort();
  }
  try {
    if (el::load_csv<T>(el::testing::file_holding(text), options).size() >
        static_cast<el::index_t>(text.size() + 1))
      std::abort();
  } catch (const el::io_error& error) {
    if (std::strstr(error.what(), "changed while it was being read") != nullptr) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string text(reinterpret_cast<const char*>(data) + 1, size - 1);
  el::csv_options options;
  if ((data[0] & 1) != 0) options.missing = 0;
  if ((data[0] & 2) != 0) options.decimal = ',';
  if ((data[0] & 4) != 0) options.skip_lines = 1;
  if ((data[0] & 8) != 0) options.skip_columns = 1;
  if ((data[0] & 16) != 0) options.columns = {2, 0};
  if ((data[0] & 32) != 0) options.separator = ' ';
  (data[0] & 64) != 0 ? probe<std::int16_t>(text, options) : probe<float>(text, options);
  return 0;
}
