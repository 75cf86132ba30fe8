// error: el::cast<T>
#include <einloom/einloom.hpp>

namespace el = einloom;

el::tensor<float, 1> f(const el::tensor<std::complex<float>, 1>& x) { return x * 2; }
