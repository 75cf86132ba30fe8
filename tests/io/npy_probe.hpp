// Gives arbitrary bytes to the .npy reader, for the fuzzer and the mutation test.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <einloom/io/npy.hpp>

namespace einloom::testing {

/// Whether the bytes load. Only `io_error` is caught, and more elements than bytes is a fault.
template <class T, std::size_t Rank>
bool loads_as(std::string_view bytes) {
  detail::memory_source source("probe", bytes.data(), bytes.size());
  try {
    if (detail::read_npy<T, Rank>(source).size() > static_cast<index_t>(bytes.size())) std::abort();
    return true;
  } catch (const io_error&) {
    return false;
  }
}

/// How many of several types and ranks the bytes load as.
inline int probe_npy(std::string_view bytes) {
  return loads_as<double, 0>(bytes) + loads_as<bool, 1>(bytes) + loads_as<float16, 1>(bytes) +
         loads_as<std::int32_t, 2>(bytes) + loads_as<float, 2>(bytes) +
         loads_as<std::complex<double>, 3>(bytes);
}

}  // namespace einloom::testing
