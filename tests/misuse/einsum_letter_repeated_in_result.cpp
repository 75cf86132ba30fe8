// error: is repeated in einsum's result
// shows: at_subscript<'j'>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& a) { y = el::einsum<"ij->jj">(a); }
