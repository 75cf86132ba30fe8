// error: would keep nothing alive
#include <einloom/core/adopt.hpp>

namespace el = einloom;

void f(float* data) { el::adopt(std::span(data, 3)); }
