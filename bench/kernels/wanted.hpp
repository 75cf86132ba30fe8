// Lets a file compile only the rows that BENCH_ROWS names, between commas. If it is empty, all are wanted.
#pragma once

#include <string_view>

#ifndef BENCH_ROWS
#define BENCH_ROWS ""
#endif

/// The element type of the rows that state none.
#ifndef BENCH_ELEMENT
#define BENCH_ELEMENT float
#endif

namespace bench {

consteval bool wanted(std::string_view row) {
  std::string_view rows = BENCH_ROWS;
  for (std::size_t end = rows.find(','); end != std::string_view::npos; end = rows.find(',')) {
    if (rows.substr(0, end) == row) return true;
    rows.remove_prefix(end + 1);
  }
  return rows == row || rows.empty();
}

}  // namespace bench
