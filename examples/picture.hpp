// Reads PNG and JPEG files into tensors, and writes PNG files, with stb.
#pragma once

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

#include <einloom/einloom.hpp>

namespace pictures {

namespace el = einloom;
namespace fs = std::filesystem;

/// (channel, row, column), from 0 to 1, with one channel or three.
using picture = el::tensor<float, 3>;

/// How a camera was held, from 1 to 8, as the Exif block of a JPEG file gives it.
inline int orientation(std::string_view file) {
  const std::size_t start = file.substr(0, 1 << 16).find(std::string_view("Exif\0\0", 6));
  if (start == file.npos) return 1;
  const std::string_view block = file.substr(start + 6);
  const auto number = [&](std::size_t place, std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t k = 0; k < bytes && place + bytes <= block.size(); ++k)
      value = value << 8 | static_cast<unsigned char>(block[place + (block[0] == 'M' ? k : bytes - 1 - k)]);
    return value;
  };
  for (std::size_t table = number(4, 4), k = 0; k < number(table, 2); ++k) {
    const std::size_t entry = table + 2 + 12 * k, value = number(entry + 8, 2);
    if (number(entry, 2) == 0x112 && value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

/// The picture, upright, and laid over white where it is transparent.
inline picture load(const fs::path& path) {
  const auto failure = [&](const std::string& why) {
    return std::runtime_error("cannot read '" + path.string() + "': " + why);
  };
  std::error_code problem;
  const std::uintmax_t size = fs::file_size(path, problem);
  if (problem) throw failure(problem.message());
  if (size > INT_MAX) throw failure("it is larger than 2 GiB");
  std::string file(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(file.data(), static_cast<int>(size)))
    throw failure(std::strerror(errno));
  const bool jpeg = file.starts_with("\xff\xd8");
  if (!jpeg && !file.starts_with("\x89PNG")) throw failure("it is neither PNG nor JPEG");

  int width = 0, height = 0, stored = 0;
  const std::unique_ptr<stbi_us, void (*)(void*)> pixels(
      stbi_load_16_from_memory(reinterpret_cast<const stbi_uc*>(file.data()), static_cast<int>(size), &width,
                               &height, &stored, 4),
      stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    throw failure(std::string("it is damaged or of a rare kind (") + (reason ? reason : "") + ")");
  }

  el::span<stbi_us, 3> planes = el::transpose(el::borrow(pixels.get(), height, width, 4), el::axes<2, 0, 1>);
  const int turn = jpeg ? orientation(file) : 1;
  if (turn >= 5) planes.rebind(el::matrix_transpose(planes));
  if (turn == 3 || turn == 4 || turn == 7 || turn == 8) planes.rebind(el::flip(planes, el::axis<1>));
  if (turn == 2 || turn == 3 || turn == 6 || turn == 7) planes.rebind(el::flip(planes, el::axis<2>));
  const auto colour = planes.slice(el::range(0, stored >= 3 ? 3 : 1)) / 65535.0F;
  return 1 - (1 - colour) * (planes.slice(3) / 65535.0F);
}

/// Writes beside `path` and then renames, so that the file appears whole or not at all.
inline void save(const fs::path& path, const picture& image) {
  const el::tensor<std::uint8_t, 3> pixels =
      el::cast<std::uint8_t>(el::clip(el::transpose(image, el::axes<1, 2, 0>), 0, 1) * 255 + 0.5);
  const fs::path unfinished = path.string() + "." + std::to_string(std::random_device()());
  std::ofstream out(unfinished, std::ios::binary);
  const auto write = [](void* stream, void* bytes, int count) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), count);
  };
  const auto extent = [&](int axis) { return static_cast<int>(pixels.extent(axis)); };
  const bool encoded =
      out && stbi_write_png_to_func(write, &out, extent(1), extent(0), extent(2), pixels.data(), 0);
  out.close();

  std::error_code problem(errno, std::generic_category()), ignored;
  if (encoded && out) {
    fs::rename(unfinished, path, problem);
    if (!problem) return;
  }
  fs::remove(unfinished, ignored);
  throw std::runtime_error("cannot write '" + path.string() + "': " + problem.message());
}

}  // namespace pictures
