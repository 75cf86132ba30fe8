// Prepares five models on made-up weights, runs each a few times, and prints its least time.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iomanip>
#include <iostream>
#include <type_traits>

#include "models/efficientnet.hpp"
#include "models/lstm.hpp"
#include "models/mmoe.hpp"
#include "models/resnext.hpp"
#include "models/swin.hpp"

namespace el = einloom;

namespace {

template <std::size_t Rank>
void show(const char* title, auto model, const el::tensor<float, Rank>& x, const auto& weights) {
  el::tensor<float, Rank> y;
  const auto prepared = el::prepare(y, model(x, el::freeze(weights)));
  auto least = std::chrono::duration<double, std::milli>::max();
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    prepared.run();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  std::cout << std::left << std::setw(20) << title << std::right << std::fixed << std::setprecision(2)
            << std::setw(8) << least.count() << " ms\n";
}

}  // namespace

int main(int, char**) try {
  const models::reader<models::made_up> read{};
  show("LSTM", models::lstm, read("x", 100, 1, 256), models::read_lstm(read, {}));
  show("MMoE", models::mmoe, read("x", 128, 512), models::read_mmoe(read, {}));
  show("ResNeXt block", models::resnext_block, read("x", 1, 256, 56, 56), models::read_resnext(read, {}));
  show("EfficientNet block", models::efficientnet_block, read("x", 1, 24, 56, 56),
       models::read_efficientnet(read, {}));
  show("Swin block", models::swin_block, read("x", 1, 56, 56, 96), models::read_swin(read, {}));
  return 0;
} catch (const std::exception& problem) {
  std::cerr << "random_models: " << problem.what() << '\n';
  return 1;
}
