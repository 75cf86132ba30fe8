// error: is in no operand
// shows: at_subscript<'k'>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& a) { y = el::einsum<"ij->ik">(a); }
