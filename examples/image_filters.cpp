// Blurs a picture, sharpens it with an unsharp mask, and marks its Harris corners.
//
//   image_filters [picture.png or picture.jpg] [folder for the three results]
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>

#include <einloom/einloom.hpp>

#include "picture.hpp"

namespace el = einloom;
namespace fs = std::filesystem;
using el::index_t;
using pictures::picture;
using plane = el::span<const float, 2>;

namespace {

constexpr double gaussian[] = {1 / 64.0, 6 / 64.0, 15 / 64.0, 20 / 64.0, 15 / 64.0, 6 / 64.0, 1 / 64.0};
constexpr double derivative[] = {-1, 0, 1}, smoothing[] = {1, 2, 1}, box[] = {1, 1, 1};
constexpr double sharpening = 1.5, harris_k = 0.04;

/// A separable filter, with the edges repeated. It runs at compile time, inside the fused functions below.
template <int Taps>
constexpr auto filter(auto image, const double (&down)[Taps], const double (&across)[Taps]) {
  const auto pass = [](auto source, const auto& weights, int di, int dj) {
    auto outside = el::extend(source, el::edge);
    return el::compute({source.extent(0), source.extent(1)}, [&](auto i, auto j) {
      const auto tap = [&](int k) {
        return weights[k] * outside(i + di * (k - Taps / 2), j + dj * (k - Taps / 2));
      };
      auto total = tap(0);
      for (int k = 1; k < Taps; ++k) total = total + tap(k);
      return total;
    });
  };
  return pass(pass(image, down, 1, 0), across, 0, 1);
}

constexpr auto blur = el::fuse([](auto image) { return filter(image, gaussian, gaussian); });

constexpr auto unsharp = el::fuse([](auto image) { return image + sharpening * (image - blur(image)); });

constexpr auto harris = el::fuse([](auto image) {
  auto dx = filter(image, smoothing, derivative), dy = filter(image, derivative, smoothing);
  auto xx = filter(dx * dx, box, box), yy = filter(dy * dy, box, box), xy = filter(dx * dy, box, box);
  return xx * yy - xy * xy - harris_k * (xx + yy) * (xx + yy);
});

// The values between the passes live in tiles, and never fill an image.
static_assert(el::temporary_count<decltype(blur(std::declval<plane>()))> == 0);
static_assert(el::temporary_count<decltype(unsharp(std::declval<plane>()))> == 0);
static_assert(el::temporary_count<decltype(harris(std::declval<plane>()))> == 0);

/// One pixel of `filter` in float64, with plain loops. `pixel(i, j)` is as large as `image`.
template <int Taps>
double filter_at(plane image, auto pixel, index_t i, index_t j, const double (&down)[Taps],
                 const double (&across)[Taps]) {
  double total = 0;
  for (int u = 0; u < Taps; ++u) {
    for (int v = 0; v < Taps; ++v) {
      total += down[u] * across[v] *
               pixel(std::clamp<index_t>(i + u - Taps / 2, 0, image.extent(0) - 1),
                     std::clamp<index_t>(j + v - Taps / 2, 0, image.extent(1) - 1));
    }
  }
  return total;
}

double harris_at(plane image, index_t row, index_t column) {
  const auto dx = [&](index_t i, index_t j) { return filter_at(image, image, i, j, smoothing, derivative); };
  const auto dy = [&](index_t i, index_t j) { return filter_at(image, image, i, j, derivative, smoothing); };
  const auto moment = [&](auto p, auto q) {
    return filter_at(
        image, [&](index_t i, index_t j) { return p(i, j) * q(i, j); }, row, column, box, box);
  };
  const double xx = moment(dx, dx), yy = moment(dy, dy), xy = moment(dx, dy);
  return xx * yy - xy * xy - harris_k * (xx + yy) * (xx + yy);
}

/// Compares a grid of pixels, which includes the borders, with `exact(i, j)`.
void check(const std::string& name, plane found, double tolerance, auto exact) {
  const index_t rows = found.extent(0), columns = found.extent(1), samples = 64;
  for (index_t u = 0; u <= samples; ++u) {
    for (index_t v = 0; v <= samples; ++v) {
      const index_t i = u * (rows - 1) / samples, j = v * (columns - 1) / samples;
      if (!(std::abs(found(i, j) - exact(i, j)) <= tolerance))
        throw std::runtime_error(name + " differs from float64");
    }
  }
}

/// Draws a red cross wherever the response is strong and a local maximum.
picture mark_corners(plane grey, plane response) {
  const index_t rows = grey.extent(0), columns = grey.extent(1);
  const float threshold = std::max(0.1F * el::max(response).item(), 1e-6F);
  picture marked = el::broadcast_to(grey, 3, rows, columns);
  const el::fixed<float, 3, 1, 1> red{{{1}}, {{0}}, {{0}}};
  const auto near = [](index_t centre, index_t reach) {
    return el::range(std::max<index_t>(centre - reach, 0), centre + reach + 1);
  };
  index_t count = 0;
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j) {
      if (response(i, j) < threshold ||
          response(i, j) < el::max(response.slice(near(i, 5), near(j, 5))).item())
        continue;
      marked.slice(el::_, near(i, 3), near(j, 0)) = red;
      marked.slice(el::_, near(i, 0), near(j, 3)) = red;
      ++count;
    }
  }
  std::cout << count << " corners in " << columns << " x " << rows << " pixels\n";
  return marked;
}

/// A tilted chequerboard with a disc on it.
picture made_up_picture() {
  auto image = el::empty<float>(3, 200, 300);
  for (int i = 0; i < image.extent(1); ++i) {
    for (int j = 0; j < image.extent(2); ++j) {
      const bool dark = ((4 * i + j) / 200 + (4 * j - i + 200) / 200) % 2 == 0,
                 disc = std::hypot(i - 100, j - 200) < 55;
      for (int c = 0; c < 3; ++c)
        image(c, i, j) = disc ? 0.2F + 0.3F * static_cast<float>(c) : dark ? 0.25F : 0.8F;
    }
  }
  return image;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3) throw std::runtime_error("usage: image_filters [picture.png or picture.jpg] [folder]");
  const fs::path input = argc > 1 ? argv[1] : "made_up", folder = argc > 2 ? argv[2] : ".";
  const picture image = argc > 1 ? pictures::load(input) : made_up_picture();
  const auto path_for = [&](const char* ending) {
    fs::path path = folder / (input.stem().string() + ending);
    if (std::error_code absent; fs::equivalent(path, input, absent))
      throw std::runtime_error("'" + path.string() + "' is the input; give another folder");
    return path;
  };
  const fs::path paths[] = {path_for("_blurred.png"), path_for("_sharpened.png"), path_for("_corners.png")};

  picture blurred = el::zeros_like(image), sharpened = el::zeros_like(image);
  for (index_t c = 0; c < image.extent(0); ++c) {
    const plane channel = image.slice(c);
    blurred.slice(c) = blur(channel);
    sharpened.slice(c) = unsharp(channel);

    const auto blur_at = [&](index_t i, index_t j) {
      return filter_at(channel, channel, i, j, gaussian, gaussian);
    };
    check("the blur", blurred.slice(c), 1e-6, blur_at);
    check("the unsharp mask", sharpened.slice(c), 1e-5,
          [&](index_t i, index_t j) { return channel(i, j) + sharpening * (channel(i, j) - blur_at(i, j)); });
  }

  // Without the blur, noise and the steps of a slanted edge would count as corners.
  const el::tensor<float, 2> grey = el::mean(blurred, el::axis<0>), response = harris(plane(grey));
  check("the Harris response", response, 1e-4 * (0.01 + el::max(el::abs(response)).item()),
        [&](index_t i, index_t j) { return harris_at(grey, i, j); });

  pictures::save(paths[0], blurred);
  pictures::save(paths[1], sharpened);
  pictures::save(paths[2], mark_corners(grey, response));
  for (const fs::path& path : paths) std::cout << "wrote " << path.string() << '\n';
} catch (const std::exception& problem) {
  std::cerr << "image_filters: " << problem.what() << '\n';
  return 1;
}
