// error: one letter for each axis
// shows: at_subscript<'j', 'k', 'l'>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& a) { y = el::einsum<"ij,jkl->il">(a, a); }
