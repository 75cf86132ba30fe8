// error: a key is one integer
#include <einloom/nn.hpp>

namespace el = einloom;

void f() { el::random::uniform(0.5, {3}); }
