// The example that trains a convolutional network: its gradients, its use of memory, and its files.
#include <numeric>

#include "models/on_cpu.hpp"

#define main train_digits_main
#include "../../examples/train_digits.cpp"  // NOLINT(bugprone-suspicious-include)
#undef main

namespace model_checks {
namespace {

using namespace digit_training;

TEST_CASE("the example learns made-up digits, and shows its progress") {
  const outcome found = run_example(train_digits_main);
  CHECK(found.status == 0);
  CHECK(found.text.find("\rstep 100 of 100, loss ") != std::string::npos);
}

TEST_CASE("the gradients are the slopes of the loss, also where pooling leaves a row and a column out") {
  const digits seen{noise{5}(7, 1, 9, 9), {0, 9, 3, 3, 1, 7, 2}};
  using weights = decltype(first_weights(1));
  // The first step takes the same batch and dropout each time, and leaves a tenth of the gradients as its
  // means.
  const auto first_step = [&](weights w) {
    auto state = el::nn::adamw.start(w);
    el::tensor<float, 0> loss;
    el::prepare(el::tie(w, state, loss),
                train_step(w, state, seen.images, seen.labels, std::uint64_t{2}, index_t{9}))
        .run();
    return std::pair{loss(), state.mean};
  };
  weights w = first_weights(1);
  const auto check_leaf = [&](auto& leaf, const auto& mean) {
    const double length =
        10 * std::sqrt(std::inner_product(mean.data(), mean.data() + mean.size(), mean.data(), 0.0));
    const auto loss_after = [&](double distance) {
      for (index_t k = 0; k < leaf.size(); ++k)
        leaf.data()[k] += static_cast<float>(distance * 10 * mean.data()[k] / length);
      return first_step(w).first;
    };
    const double ahead = loss_after(0.002), behind = loss_after(-0.004);
    loss_after(0.002);
    CHECK(std::abs((ahead - behind) / 0.004 / length - 1) < 0.01);
  };
  el::tree_map(check_leaf, w, first_step(w).second);
}

TEST_CASE("a training step allocates nothing, and the number of threads changes no bit") {
  const digits seen = select(made_up_rows(), el::arange(50));
  const auto trained = [&](int threads) {
    auto w = first_weights(1);
    auto state = el::nn::adamw.start(w);
    el::tensor<float, 0> loss;
    const auto step = el::prepare(
        el::tie(w, state, loss), train_step(w, state, seen.images, seen.labels, std::uint64_t{2}, index_t{9}),
        el::cpu{.threads = threads});
    step.run();
    const auto before = allocations();
    step.run();
    step.run();
    const auto after = allocations();
    CHECK(after == before);
    CHECK(state.step() == 3);
    return w;
  };
  el::tree_map(
      [](const auto& a, const auto& b) { CHECK(std::equal(a.data(), a.data() + a.size(), b.data())); },
      trained(1), trained(3));
}

TEST_CASE("the example reads a file, and says what is wrong with a bad one") {
  const auto run_on = [](const el::tensor<float, 2>& rows) {
    el::save_npy("digits.npy", rows);
    return run_example(train_digits_main, {"--steps", "1", "--seed", "3", "digits.npy"});
  };
  auto rows = el::zeros<float>(10, 65);
  CHECK(run_on(rows).text.find("accuracy on 2 held-out digits") != std::string::npos);
  CHECK(run_on(el::zeros<float>(10, 64)).failed_with("64 pixels and a digit"));
  CHECK(run_on(el::zeros<float>(4, 65)).failed_with("5 rows"));
  rows(7, 64) = 10;
  CHECK(run_on(rows).failed_with("row 7 of digits.npy does not end with a digit"));
  rows(2, 5) = 255;
  CHECK(run_on(rows).failed_with("row 2 of digits.npy has a pixel"));
  CHECK(run_example(train_digits_main, {"missing.npy"}).failed_with("missing.npy"));
  CHECK(run_example(train_digits_main, {"--steps", "0"}).failed_with("--steps takes a whole number"));
  CHECK(run_example(train_digits_main, {"--epochs"}).failed_with("give [--seed N]"));
}

}  // namespace
}  // namespace model_checks
