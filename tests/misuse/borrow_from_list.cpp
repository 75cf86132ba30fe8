// error: el::borrow(pointer, shape, strides)
#include <list>

#include <einloom/core/borrow.hpp>

namespace el = einloom;

void f(std::list<float>& x) { el::borrow(x); }
