// Classifies images with ResNet-18, and prints the five likeliest classes of each.
//
//   classify_image [--out LOGITS.npy] MODEL IMAGE
//
// MODEL is a safetensors file, or a folder with model.safetensors. IMAGE is a PNG or JPEG picture, or an .npy
// file of (batch, 3, height, width) that is normalised already. With no arguments, both are made up.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <einloom/io/npy.hpp>

#include "models/files.hpp"

#ifdef EINLOOM_EXAMPLES_HAVE_STB
#include "picture.hpp"
#endif

namespace el = einloom;
using el::index_t;

namespace {

el::tensor<float, 4> load_images(const std::filesystem::path& path) {
  if (path.extension() == ".npy") return el::load_npy<float, 4>(path);
#ifdef EINLOOM_EXAMPLES_HAVE_STB
  // The middle square, averaged down to 224 x 224, and normalised as ImageNet's pictures were.
  const pictures::picture whole = pictures::load(path);
  const index_t side = std::min(whole.extent(1), whole.extent(2));
  const auto middle = [&](int axis) {
    return el::range((whole.extent(axis) - side) / 2, (whole.extent(axis) + side) / 2);
  };
  const el::tensor<float, 4> mean{{{{0.485F}}, {{0.456F}}, {{0.406F}}}},
      spread{{{{0.229F}}, {{0.224F}}, {{0.225F}}}};
  return (el::nn::adaptive_avg_pool2d(whole.slice(el::_, middle(1), middle(2)), 224) - mean) / spread;
#else
  throw std::runtime_error("this program was built without stb, so it reads only .npy files");
#endif
}

void classify(const el::tensor<float, 4>& images, const auto& read, const models::resnet_sizes& sizes,
              const std::filesystem::path& out) {
  const auto weights = models::read_resnet(read, sizes);
  el::tensor<float, 2> logits;
  el::prepare(logits, models::resnet(images, el::freeze(weights))).run();
  if (!out.empty()) el::save_npy(out, logits);

  const el::tensor<float, 2> chances = el::nn::softmax(logits);
  std::vector<index_t> order(static_cast<std::size_t>(sizes.classes));
  std::cout << std::fixed << std::setprecision(1);
  for (index_t image = 0; image < chances.extent(0); ++image) {
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](index_t a, index_t b) { return chances(image, a) > chances(image, b); });
    std::cout << "image " << image << ':';
    for (std::size_t k = 0; k < 5 && k < order.size(); ++k)
      std::cout << (k == 0 ? " class " : ", ") << order[k] << " (" << 100 * chances(image, order[k]) << "%)";
    std::cout << '\n';
  }
}

}  // namespace

int main(int count, char** words) try {
  std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.empty()) {
    const models::reader<models::made_up> read{};
    classify(read("images", 2, 3, 64, 64), read, {.width = 8, .classes = 10}, {});
    return 0;
  }
  std::filesystem::path out;
  if (arguments.size() >= 2 && arguments[0] == "--out") {
    out = arguments[1];
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
  if (arguments.size() != 2) throw std::runtime_error("give [--out LOGITS.npy] MODEL IMAGE");
  const models::reader<models::stored> read{models::stored(arguments[0])};
  classify(load_images(arguments[1]), read, models::sizes_of_resnet(read.source), out);
  return 0;
} catch (const std::exception& problem) {
  std::cerr << "classify_image: " << problem.what() << '\n';
  return 1;
}
