// The operations of the sorting section, on a row-major matrix. driver/sorting.py calls them.
#include <cstdint>
#include <string_view>

#include <einloom/einloom.hpp>

namespace el = einloom;
using el::index_t;

namespace {

struct request {
  std::string_view operation;
  void* result;
  const void* operand;
  index_t rows, columns;
  int axis;
  el::cpu options;
};

template <class T>
void run(const request& asked) {
  const auto x = el::borrow(static_cast<const T*>(asked.operand), asked.rows, asked.columns);
  const auto write = [&](const auto& e) {
    el::assign(el::borrow(static_cast<typename std::remove_cvref_t<decltype(e)>::value_type*>(asked.result),
                          e.shape()),
               e, asked.options);
  };
  if (asked.operation == "sort") {
    asked.axis == 0 ? write(el::sort(x, el::axis<0>)) : write(el::sort(x));
  } else if (asked.operation == "argsort") {
    asked.axis == 0 ? write(el::argsort(x, el::axis<0>)) : write(el::argsort(x));
  } else if (asked.operation == "median") {
    write(el::median(x, el::axis<1>));
  } else {
    write(el::top_k(x, 10).template get<1>());
  }
}

}  // namespace

/// The elements have `size` bytes.
extern "C" __attribute__((visibility("default"))) void bench_sort(const char* operation, void* result,
                                                                  const void* operand, bool real, int size,
                                                                  index_t rows, index_t columns, int axis,
                                                                  int threads) {
  const request asked{operation, result, operand, rows, columns, axis, {.threads = threads}};
  if (real) return size == 4 ? run<float>(asked) : run<double>(asked);
  size == 4 ? run<std::int32_t>(asked) : run<std::int64_t>(asked);
}
