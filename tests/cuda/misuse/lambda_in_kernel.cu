// error: a_lambda_given_to_elementwise_is_a_host_function
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto triple = el::elementwise<"triple">([](auto x) { return 3 * x; });

__global__ void misuse(float* x) { *x = decltype(triple){}(*x); }
