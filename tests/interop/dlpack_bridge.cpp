// A shared library through which dlpack_check.py gives tensors to einloom, and gets some back.
#include <einloom/dlpack.hpp>

#include <string>
#include <string_view>

namespace el = einloom;

namespace {

template <class T, class Managed>
void* mark_and_thin(void* given) {
  const auto x = el::from_dlpack<T, 2>(static_cast<Managed*>(given));
  if constexpr (!std::is_const_v<T>) {
    if (x.size() != 0) x(0, 0) = T(1.0F);
  }
  return el::to_dlpack<Managed>(x.slice(el::_, el::range(el::_, el::_, 2)));
}

template <class... Types>
void* by_name(std::string_view name, void* given) {
  void* result = nullptr;
  const auto try_type = [&]<class T>(T*) {
    if (name == el::detail::name_of(el::detail::dtype_of<T>))
      result = mark_and_thin<T, DLManagedTensorVersioned>(given);
  };
  (try_type(static_cast<Types*>(nullptr)), ...);
  return result;
}

}  // namespace

/// Imports a matrix, sets its first element to 1 unless `kind` is "const", and exports every second column.
/// `kind` is otherwise "legacy" or an element type; those two are of floats. An error gives null, and sets
/// `message`.
extern "C" void* every_second_column(void* given, const char* kind, const char** message) try {
  if (kind == std::string_view("const")) return mark_and_thin<const float, DLManagedTensorVersioned>(given);
  if (kind == std::string_view("legacy")) return mark_and_thin<float, DLManagedTensor>(given);
  return by_name<bool, std::int8_t, std::uint16_t, std::int64_t, el::float16, el::bfloat16, float, double,
                 std::complex<float>, std::complex<double>>(kind, given);
} catch (const el::error& error) {
  static std::string text;
  text = error.what();
  *message = text.c_str();
  return nullptr;
}
