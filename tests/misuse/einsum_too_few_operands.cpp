// error: one operand for each list
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& a) { y = el::einsum<"ij,jk->ik">(a); }
