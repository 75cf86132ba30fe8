// `quantize` and `dequantize`, as ONNX's QuantizeLinear and DequantizeLinear.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/graph/narrow_factors.hpp>
#include <einloom/ops/axes.hpp>
#include <einloom/ops/elementwise.hpp>

namespace einloom {
namespace detail {

/// `parameter`, which has the extents of `x` along `channels` or is one value, shaped to meet `x`.
constexpr id along_channels(builder& b, id parameter, id x, axis_set channels, const char* operation,
                            const char* complaint) {
  const dims given = b.shape_of(parameter), shape = b.shape_of(x);
  if (given.size == 0) return parameter;
  dims index;
  for (int k = 0; k < shape.size; ++k) {
    if (!has(channels, k)) continue;
    b.require(b.equal(given[index.size], shape[k]), operation, complaint, given, shape);
    index.push(shape[k] == one ? zero : b.axis(k));
  }
  return b.reindex(parameter, shape_along(shape, channels), index);
}

template <class Scale>
constexpr id scale_node(builder& b, const Scale& scale, dtype type, id x, axis_set channels,
                        const char* operation) {
  return along_channels(b, b.cast(tensor_node(b, scale), type), x, channels, operation,
                        "a scale of shape %1 does not match the channels of shape %2");
}

template <class ZeroPoint>
constexpr id zero_point_node(builder& b, const ZeroPoint& zero_point, dtype type, id x, axis_set channels,
                             const char* operation) {
  const id narrow = convert_operand(b, {tensor_node(b, zero_point), type_for<ZeroPoint>}, type, operation);
  return along_channels(b, narrow, x, channels, operation,
                        "a zero point of shape %1 does not match the channels of shape %2");
}

/// A C++ number counts as a `float`.
constexpr dtype scale_dtype(operand_type scale) { return scale.weak ? dtype::f32 : scale.type; }

template <dtype Type, axis_set Channels>
struct quantize_function {
  template <class X, class Scale, class... ZeroPoint>
  constexpr auto operator()(const X& x, const Scale& scale, const ZeroPoint&... zero_point) const {
    builder& b = builder_of(x);
    constexpr dtype real = type_for<X>.type == dtype::f64 || scale_dtype(type_for<Scale>) == dtype::f64
                               ? dtype::f64
                               : dtype::f32;
    const id given = b.cast(tensor_node(b, x), real);
    id n = b.map(op::rint, b.map(op::divide, given, scale_node(b, scale, real, given, Channels, "quantize")));
    ((n = b.map(op::add, n, b.cast(zero_point_node(b, zero_point, Type, given, Channels, "quantize"), real))),
     ...);
    return traced<type_of<Type>, X::rank>(&b, b.cast(n, Type));
  }
};

template <axis_set Channels>
struct dequantize_function {
  template <class Q, class Scale, class... ZeroPoint>
  constexpr auto operator()(const Q& q, const Scale& scale, const ZeroPoint&... zero_point) const {
    builder& b = builder_of(q);
    constexpr dtype type = scale_dtype(type_for<Scale>), real = working_dtype(type);
    narrow_factor factor{tensor_node(b, q)};
    ((factor.zero_point =
          b.cast(zero_point_node(b, zero_point, type_for<Q>.type, factor.values, Channels, "dequantize"),
                 dtype::i32)),
     ...);
    const id steps = widened_factor(b, factor, real);
    const id n = b.map(op::multiply, steps, scale_node(b, scale, real, steps, Channels, "dequantize"));
    return traced<type_of<type>, Q::rank>(&b, b.cast(n, type));
  }
};

template <std::size_t Rank, int... Axes>
constexpr axis_set channel_axes() {
  constexpr axis_set channels = axes_in<Rank, axis_list<Axes...>>;
  constexpr int given[] = {-1, wrapped_axis(Axes, Rank)...};
  constexpr bool ordered = [&] {
    for (std::size_t k = 0; k != sizeof...(Axes); ++k) {
      if (given[k] > given[k + 1]) return false;
    }
    return true;
  }();
  static_assert(ordered, "einloom: give the axes of the channels in rising order");
  return channels;
}

template <dtype Type, std::size_t Count, class Scale, class... ZeroPoint>
constexpr bool check_quantization() {
  constexpr operand_type scale = operand_type_of<Scale>;
  constexpr bool real =
      kind_of(scale.type) == kind::real || (scale.weak && kind_of(scale.type) == kind::integer);
  constexpr bool whole =
      ((operand_type_of<ZeroPoint>.weak ? kind_of(operand_type_of<ZeroPoint>.type) == kind::integer
                                        : operand_type_of<ZeroPoint>.type == Type) &&
       ...);
  constexpr bool ranked = (operand_rank<Scale> == 0 || operand_rank<Scale> == Count) &&
                          ((operand_rank<ZeroPoint> == 0 || operand_rank<ZeroPoint> == Count) && ...);
  static_assert(real, "einloom: a scale is a real number, and comes before the zero point");
  static_assert(whole || !real, "einloom: a zero point is an integer, or a tensor of the quantised type");
  static_assert(ranked,
                "einloom: a scale or a zero point is one value, or has one for each channel; then say which "
                "axis has the channels, with el::axis<k>");
  return real && whole && ranked;
}

/// With no `T`, it is that of the zero point.
template <class T, class... ZeroPoint>
constexpr dtype quantized_dtype() {
  if constexpr (std::is_void_v<T>) {
    return ((operand_type_of<ZeroPoint>.type == dtype::u8) || ...) ? dtype::u8 : dtype::i8;
  } else {
    return dtype_of<T>;
  }
}

template <class T, int... Axes, class X, class Scale, class... ZeroPoint>
constexpr auto quantize_along(axis_list<Axes...>, X&& x, Scale&& scale, ZeroPoint&&... zero_point) {
  constexpr dtype type = quantized_dtype<T, ZeroPoint...>();
  constexpr bool real = kind_of(operand_type_of<X>.type) != kind::complex;
  // A C++ number loses its type, so a `uint8_t` would be taken for an `int8_t`, and half the range be lost.
  static_assert(!std::is_void_v<T> || !(operand_type_of<ZeroPoint>.weak || ...),
                "einloom: with a zero point that is a number, name the type, as in quantize<std::uint8_t>");
  static_assert(is_byte(type), "einloom: quantize makes std::int8_t or std::uint8_t");
  static_assert(real, "einloom: quantize takes no complex numbers");
  if constexpr (is_byte(type) && real && check_quantization<type, sizeof...(Axes), Scale, ZeroPoint...>()) {
    return call<quantize_function<type, channel_axes<operand_rank<X>, Axes...>()>>(
        static_cast<X&&>(x), static_cast<Scale&&>(scale), static_cast<ZeroPoint&&>(zero_point)...);
  } else {
    return x;
  }
}

template <int... Axes, class Q, class Scale, class... ZeroPoint>
constexpr auto dequantize_along(axis_list<Axes...>, Q&& q, Scale&& scale, ZeroPoint&&... zero_point) {
  constexpr dtype type = operand_type_of<Q>.type;
  constexpr bool narrow = is_byte(type) || type == dtype::i32;
  static_assert(narrow, "einloom: dequantize takes std::int8_t, std::uint8_t or std::int32_t");
  if constexpr (narrow && check_quantization<type, sizeof...(Axes), Scale, ZeroPoint...>()) {
    return call<dequantize_function<channel_axes<operand_rank<Q>, Axes...>()>>(
        static_cast<Q&&>(q), static_cast<Scale&&>(scale), static_cast<ZeroPoint&&>(zero_point)...);
  } else {
    return q;
  }
}

}  // namespace detail

/// `round(x / scale) + zero_point`, with ties to even, saturated to `T`. NaN gives 0. `T` is by default
/// that of a zero point that is a tensor, or `int8_t` if there is none. With axes, there is a scale for each
/// channel along them.
template <class T = void, detail::tensor_operand X, detail::operand Scale, detail::operand ZeroPoint,
          int... Axes>
constexpr auto quantize(X&& x, Scale&& scale, ZeroPoint&& zero_point,
                        detail::axis_list<Axes...> channels = {}) {
  return detail::quantize_along<T>(channels, static_cast<X&&>(x), static_cast<Scale&&>(scale),
                                   static_cast<ZeroPoint&&>(zero_point));
}

template <class T = std::int8_t, detail::tensor_operand X, detail::operand Scale, int... Axes>
constexpr auto quantize(X&& x, Scale&& scale, detail::axis_list<Axes...> channels = {}) {
  return detail::quantize_along<T>(channels, static_cast<X&&>(x), static_cast<Scale&&>(scale));
}

/// `(q - zero_point) * scale`, in the type of the scale.
template <detail::tensor_operand Q, detail::operand Scale, detail::operand ZeroPoint, int... Axes>
constexpr auto dequantize(Q&& q, Scale&& scale, ZeroPoint&& zero_point,
                          detail::axis_list<Axes...> channels = {}) {
  return detail::dequantize_along(channels, static_cast<Q&&>(q), static_cast<Scale&&>(scale),
                                  static_cast<ZeroPoint&&>(zero_point));
}

template <detail::tensor_operand Q, detail::operand Scale, int... Axes>
constexpr auto dequantize(Q&& q, Scale&& scale, detail::axis_list<Axes...> channels = {}) {
  return detail::dequantize_along(channels, static_cast<Q&&>(q), static_cast<Scale&&>(scale));
}

}  // namespace einloom
