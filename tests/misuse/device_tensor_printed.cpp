// error: copy them with el::to<el::host>
#include <einloom/core/print.hpp>

namespace el = einloom;

void f(std::ostream& out, const el::tensor<float, 1, el::device>& x) { out << x; }
