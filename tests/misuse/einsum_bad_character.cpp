// error: einsum takes only letters
// shows: at_subscript<'2'>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& a) { y = el::einsum<"i2">(a); }
