// Chooses scales and zero points from the least and the greatest of some data.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/ops/assign.hpp>
#include <einloom/ops/quantize.hpp>
#include <einloom/ops/reduce.hpp>
#include <einloom/ops/tuple.hpp>

namespace einloom {
namespace detail {

/// `x` as floats, with 0 for whatever is not finite.
template <class X>
constexpr auto finite_part(const X& x) {
  static_assert(kind_of(type_for<X>.type) != kind::complex, "einloom: complex numbers cannot be calibrated");
  const auto real = cast<float>(x);
  return einloom::where(einloom::isfinite(real), real, 0);
}

/// The least and the greatest of each channel and 0.
template <axis_set Channels>
struct value_range_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    constexpr axis_set others = all_axes(X::rank) & ~Channels;
    const auto finite = finite_part(x);
    return tuple(einloom::minimum(reduce_as<reducer::min, others, false>(finite), 0),
                 einloom::maximum(reduce_as<reducer::max, others, false>(finite), 0));
  }
};

template <class Step>
constexpr auto positive_scale(const Step& step) {
  return einloom::where(step >= smallest_normal_of<float>, step, 1);
}

template <class Magnitude>
constexpr auto symmetric_scale(const Magnitude& greatest) {
  return positive_scale(greatest / 127);
}

template <dtype Type>
struct range_parameters_function {
  template <class Low, class High>
  constexpr auto operator()(const Low& low, const High& high) const {
    static_assert(is_byte(Type), "einloom: calibrate is for std::int8_t or std::uint8_t");
    // Halving changes no digit, and keeps the difference finite.
    const auto scale = positive_scale((high * 0.5F - low * 0.5F) / 127.5F);
    return tuple(scale, cast<type_of<Type>>(einloom::round(least_of(Type) - low / scale)));
  }
};

struct range_scale_function {
  template <class Low, class High>
  constexpr auto operator()(const Low& low, const High& high) const {
    return symmetric_scale(einloom::maximum(high, -low));
  }
};

template <dtype Type, axis_set Channels>
struct calibrate_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    const auto [low, high] = value_range_function<Channels>{}(x);
    return range_parameters_function<Type>{}(low, high);
  }
};

template <axis_set Channels>
struct calibrate_symmetric_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    return symmetric_scale(
        reduce_as<reducer::max, all_axes(X::rank) & ~Channels, false>(einloom::abs(finite_part(x))));
  }
};

template <axis_set Channels>
struct wider_range_function {
  template <class X, class Seen>
  constexpr auto operator()(const X& x, const Seen& low, const Seen& high) const {
    const auto [least, greatest] = value_range_function<Channels>{}(x);
    builder& b = builder_of(x);
    const dims before = b.shape_of(low.node), now = b.shape_of(least.node);
    for (int k = 0; k < now.size; ++k) {
      b.require(b.equal(before[k], now[k]), "observe", "earlier batches had %1 channels, and this one has %2",
                before, now);
    }
    return tuple(einloom::minimum(low, least), einloom::maximum(high, greatest));
  }
};

}  // namespace detail

/// The scale and the zero point with which `T` just covers 0 and the finite elements of `x`, as in ONNX's
/// DynamicQuantizeLinear. With axes, they are those of each channel. With only zeros, the scale is 1.
template <class T = std::int8_t, detail::tensor_operand X, int... Axes>
constexpr auto calibrate(X&& x, detail::axis_list<Axes...> = {}) {
  constexpr detail::axis_set channels = detail::channel_axes<detail::operand_rank<X>, Axes...>();
  return detail::call<detail::calibrate_function<detail::dtype_of<T>, channels>>(static_cast<X&&>(x));
}

/// The scale for `int8_t` with no zero point: the greatest finite magnitude becomes 127.
template <detail::tensor_operand X, int... Axes>
constexpr auto calibrate_symmetric(X&& x, detail::axis_list<Axes...> = {}) {
  constexpr detail::axis_set channels = detail::channel_axes<detail::operand_rank<X>, Axes...>();
  return detail::call<detail::calibrate_symmetric_function<channels>>(static_cast<X&&>(x));
}

/// Calibrates on several batches, whose channels have `Rank` axes.
template <std::size_t Rank = 0, class Space = host>
class calibrator {
 public:
  template <class Target = detail::native, detail::tensor_operand X, int... Axes>
  void observe(const X& batch, detail::axis_list<Axes...> = {}) {
    static_assert(sizeof...(Axes) == Rank, "einloom: el::calibrator<n> takes n axes of channels");
    constexpr detail::axis_set channels = detail::channel_axes<X::rank, Axes...>();
    if (started_) {
      keep<Target>(detail::call<detail::wider_range_function<channels>>(batch, low_, high_));
    } else {
      keep<Target>(detail::call<detail::value_range_function<channels>>(batch));
    }
    started_ = true;
  }

  /// What `calibrate` gives for all the batches together, as two tensors.
  template <class T = std::int8_t, class Target = detail::native>
  auto calibrate() const {
    return evaluated<detail::range_parameters_function<detail::dtype_of<T>>, Target>();
  }

  template <class Target = detail::native>
  tensor<float, Rank, Space> calibrate_symmetric() const {
    return evaluated<detail::range_scale_function, Target>();
  }

 private:
  template <class Target, class Range>
  void keep(const Range& range) {
    detail::tied<tensor<float, Rank, Space>&, tensor<float, Rank, Space>&> both = tie(low_, high_);
    assign<decltype(both)&, const Range&, Target>(both, range);
  }

  template <class Function, class Target>
  auto evaluated() const {
    if (!started_) throw error("calibrator: it has observed no batch");
    auto e = detail::call<Function>(low_, high_);
    return eval<decltype(e)&, Target>(e);
  }

  tensor<float, Rank, Space> low_, high_;
  bool started_ = false;
};

}  // namespace einloom
