// error: give it a name first
#include <einloom/core/lend.hpp>

namespace el = einloom;

void f() { el::as_std_span(el::tensor<float, 1>{1, 2}); }
