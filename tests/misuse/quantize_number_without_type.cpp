// error: name the type
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<float, 1>& x, std::uint8_t zero_point) { el::quantize(x, 0.5, zero_point); }
