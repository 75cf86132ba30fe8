// libFuzzer target for the safetensors reader. Each input is a file, and is also spliced into a valid one.
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include <einloom/io/safetensors.hpp>

namespace el = einloom;

namespace {

/// A checked entry that cannot be read, or that has more elements than bytes, is a fault.
template <class T, std::size_t Rank>
void probe_entry(std::string_view data, std::string_view name, const el::detail::safetensors_entry& entry) {
  el::detail::memory_source source("probe", data.data(), data.size());
  try {
    el::detail::check_entry(source, name, entry, el::detail::dtype_of<T>, int{Rank}, nullptr);
  } catch (const el::io_error&) {
    return;
  }
  const auto size = static_cast<std::size_t>(el::detail::read_entry<T, Rank>(source, entry).size());
  if (size > data.size() || source.remaining() != 0) std::abort();
}

void probe(std::string_view file) {
  el::detail::memory_source source("probe", file.data(), file.size());
  el::detail::safetensors_header header;
  try {
    header = el::detail::read_safetensors_header(source);
  } catch (const el::io_error&) {
    return;
  }
  std::vector<std::string> names;
  for (const auto& [name, entry] : header.entries) {
    if (entry.begin > entry.end || entry.end > file.size() - header.data_start) std::abort();
    const std::string_view data = file.substr(header.data_start + entry.begin, entry.end - entry.begin);
    if (entry.rank() == 0) probe_entry<bool, 0>(data, name, entry);
    if (entry.rank() <= 2) probe_entry<std::complex<double>, 1>(data, name, entry);
    if (entry.rank() >= 2) probe_entry<std::complex<double>, 2>(data, name, entry);
    names.push_back(name);
  }
  if (el::detail::missing_name_text(file.substr(file.size() - file.size() % 8), names).empty()) std::abort();
}

void probe_with_header(const std::string& header, std::size_t data_bytes) {
  std::string file;
  for (int i = 0; i < 8; ++i) file += static_cast<char>(header.size() >> (8 * i));
  probe(file.append(header).append(data_bytes, '\x93'));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  probe(input);
  if (size < 8) return 0;
  // These go on when a mutation changes the header's length.
  const std::size_t end = input.rfind('}') + 1;
  if (end > 8) probe_with_header(input.substr(8, end - 8), data[1]);
  const auto& type = el::detail::safetensors_types[data[0] % std::size(el::detail::safetensors_types)];
  probe_with_header(R"({"a":{"dtype":")" + std::string(type.code) + R"(","shape":[)" + input.substr(8) +
                        R"(],"data_offsets":[0,)" + std::to_string(data[1]) + "]}}",
                    data[1]);
  return 0;
}
