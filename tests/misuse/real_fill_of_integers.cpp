// error: higher kind than the element type
#include <einloom/core/create.hpp>

namespace el = einloom;

auto x = el::full<int>({2}, 0.5);
