// Fetches, compares and interprets elements.
#include "elements.hpp"

#include <cmath>
#include <cstdio>
#include <cstring>

#include <einloom/graph/interpret.hpp>

#include "support/random.hpp"
#include "support/raw_elements.hpp"

namespace einloom::cases {
namespace {

using detail::any_scalar;
using detail::dtype;

bool is_whole(dtype type) {
  return type == dtype::boolean || detail::is_signed(type) || detail::is_unsigned(type);
}

double real_part(const any_scalar& x, dtype type) {
  if (type == dtype::u64) return static_cast<double>(static_cast<std::uint64_t>(x.whole));
  return is_whole(type) ? static_cast<double>(x.whole) : x.real;
}

double usual_tolerance(dtype type) {
  if (type == dtype::f16 || type == dtype::bf16) return type == dtype::f16 ? 2e-3 : 1.6e-2;
  return is_whole(type) ? 0 : type == dtype::f64 || type == dtype::c128 ? 1e-12 : 1e-5;
}

bool is_near(double found, double wanted, double size, const tolerance& allowed) {
  if (!std::isfinite(found) || !std::isfinite(wanted))
    return found == wanted || (std::isnan(found) && std::isnan(wanted));
  return std::abs(found - wanted) <=
         allowed.absolute + allowed.relative * (std::isfinite(size) ? size : std::abs(wanted));
}

std::string text_of(const std::vector<index_t>& numbers) {
  std::string text = "(";
  for (const index_t each : numbers) text += (text.size() == 1 ? "" : ", ") + std::to_string(each);
  return text + ")";
}

std::string text_of(const any_scalar& x, dtype type) {
  char text[64];
  std::snprintf(text, sizeof(text), x.imag == 0 ? "%.10g" : "%.10g%+.10gi", x.real, x.imag);
  return is_whole(type) ? std::to_string(x.whole) : text;
}

detail::box box_of(const std::vector<index_t>& shape) {
  detail::box region{};
  for (std::size_t k = 0; k != shape.size(); ++k) region.along[k] = {0, shape[k] - 1};
  return region;
}

}  // namespace

elements fetch(const detail::tensor_data& place, dtype type, std::size_t rank, transfer download) {
  const bool on_device = download != nullptr;
  elements found{type, {place.shape, place.shape + rank}, {}};
  const index_t size = detail::size_of(type);
  index_t before = 0, length = 1;
  for (std::size_t k = 0; k != rank; ++k) {
    if (place.shape[k] == 0) return found;
    const index_t reach = (place.shape[k] - 1) * place.strides[k];
    before += reach < 0 ? -reach : 0;
    length += std::abs(reach);
  }
  std::vector<std::byte> copy(on_device ? static_cast<std::size_t>(length * size) : 0);
  if (on_device) download(copy.data(), place.data - before * size, copy.size());
  const std::byte* const first = on_device ? copy.data() + before * size : place.data;
  detail::for_each_point(box_of(found.shape), static_cast<int>(rank), [&](const index_t* point) {
    index_t offset = 0;
    for (std::size_t k = 0; k != rank; ++k) offset += point[k] * place.strides[k];
    found.items.push_back(detail::testing::load_element(type, first + offset * size));
  });
  return found;
}

std::vector<double> real_parts(const elements& x) {
  std::vector<double> parts;
  for (const any_scalar& item : x.items) parts.push_back(real_part(item, x.type));
  return parts;
}

outcome close(const elements& found, const elements& wanted, tolerance allowed) {
  if (found.shape != wanted.shape)
    return {false, "the shape is " + text_of(found.shape) + ", not " + text_of(wanted.shape)};
  if (allowed.relative < 0) allowed = usual_tolerance(found.type);
  std::size_t wrong = 0, first = 0;
  for (std::size_t k = found.items.size(); k-- != 0;) {
    const any_scalar &a = found.items[k], &b = wanted.items[k];
    const double real = real_part(b, wanted.type), size = std::hypot(real, b.imag);
    const bool good = is_whole(found.type) && is_whole(wanted.type)
                          ? a.whole == b.whole
                          : is_near(real_part(a, found.type), real, size, allowed) &&
                                is_near(a.imag, b.imag, size, allowed);
    if (!good) ++wrong, first = k;
  }
  if (wrong == 0) return true;
  std::vector<index_t> point = found.shape;
  auto rest = static_cast<index_t>(first);
  for (std::size_t k = point.size(); k-- != 0; rest /= found.shape[k]) point[k] = rest % found.shape[k];
  return {false, std::to_string(wrong) + " elements of " + text_of(found.shape) + " differ; at " +
                     text_of(point) + " is " + text_of(found.items[first], found.type) + ", not " +
                     text_of(wanted.items[first], wanted.type)};
}

outcome close(const elements& found, const std::vector<double>& wanted, tolerance allowed) {
  if (found.items.size() != wanted.size())
    return {false, "the shape " + text_of(found.shape) + " does not have " + std::to_string(wanted.size()) +
                       " elements"};
  elements shaped{dtype::f64, found.shape, {}};
  for (const double each : wanted) shaped.items.push_back({.real = each});
  return close(found, shaped, allowed);
}

outcome close(const std::vector<elements>& found, const std::vector<elements>& wanted, tolerance allowed) {
  if (found.size() != wanted.size()) return {false, "the numbers of results differ"};
  for (std::size_t k = 0; k != found.size(); ++k) {
    const outcome each = close(found[k], wanted[k], allowed);
    if (!each) return {false, "result " + std::to_string(k) + ": " + each.reason};
  }
  return true;
}

std::vector<elements> interpret(const detail::graph& program, const std::vector<elements>& inputs,
                                const std::vector<any_scalar>& params) {
  detail::dense_arguments given;
  given.params.assign(params.begin(), params.end());
  for (const elements& x : inputs) {
    given.inputs.emplace_back(x.type, static_cast<int>(x.shape.size()), box_of(x.shape))
        .items.assign(x.items.begin(), x.items.end());
  }
  std::vector<elements> results;
  for (const detail::dense_values& x : detail::interpret(program, given)) {
    results.push_back({x.type, {}, x.items});
    for (int k = 0; k < x.rank; ++k) results.back().shape.push_back(x.region[k].size());
  }
  return results;
}

void fill_random(void* device_data, transfer upload, dtype type, index_t count, std::uint64_t seed,
                 double low, double high) {
  if (count == 0) return;
  detail::testing::random_source random(seed);
  const auto real = [&] {
    return low + (high - low) * static_cast<double>(random.below(index_t{1} << 53)) * 0x1p-53;
  };
  const index_t size = detail::size_of(type);
  std::vector<std::byte> bytes(static_cast<std::size_t>(count * size));
  const bool complex = type == dtype::c64 || type == dtype::c128;
  const dtype drawn = is_whole(type) ? dtype::i64 : complex ? dtype::c128 : dtype::f64;
  for (index_t k = 0; k < count; ++k) {
    const any_scalar value =
        is_whole(type) ? any_scalar{random.between(static_cast<index_t>(low), static_cast<index_t>(high))}
                       : any_scalar{0, real(), complex ? real() : 0};
    detail::testing::store_element(type, bytes.data() + k * size,
                                   detail::convert_dynamic(value, drawn, type));
  }
  upload(device_data, bytes.data(), bytes.size());
}

}  // namespace einloom::cases
