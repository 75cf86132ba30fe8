// Uses the component io, as a project outside this one would.
#include <einloom/io.hpp>

namespace el = einloom;

int main() {
  el::save_safetensors("model.safetensors", {{"bias", el::tensor<float, 1>{1, 2, 3}}});
  el::save_npz_compressed("model.npz",
                          {{"bias", el::safetensors("model.safetensors").load<float, 1>("bias")}});
  return el::npz("model.npz").load<float, 1>("bias")(2) == 3 ? 0 : 1;
}
