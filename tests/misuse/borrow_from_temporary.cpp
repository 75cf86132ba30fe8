// error: give it a name first
#include <vector>

#include <einloom/core/borrow.hpp>

namespace el = einloom;

auto x = el::borrow(std::vector<float>(3));
