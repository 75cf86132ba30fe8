// error: copy them with el::to<el::host>
#include <einloom/io/npy.hpp>

namespace el = einloom;

void f(const el::tensor<float, 1, el::device>& x) { el::save_npy("x.npy", x); }
