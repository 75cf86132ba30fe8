// error: the ranks must be equal
#include <einloom/einloom.hpp>

namespace el = einloom;

el::tensor<float, 2> f(const el::tensor<float, 2>& x) { return el::sum(x, el::axis<0>); }
