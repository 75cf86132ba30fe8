// One of the arrays that a file of several is saved from.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <einloom/core/concepts.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/core/view.hpp>
#include <einloom/io/elements.hpp>

namespace einloom {

class named_tensor;

namespace detail {

struct saved_array {
  std::string name;
  dtype type{};
  std::vector<index_t> shape{};
  /// Writes the elements in row-major order. With the flag, `bfloat16` is written as `float`.
  std::function<void(byte_sink&, bool)> write{};

  static const saved_array& of(const named_tensor& x);
};

}  // namespace detail

/// A name and host data of any type and rank, to be saved. It shares a tensor's or a view's buffer, and
/// evaluates an expression.
class named_tensor {
 public:
  template <detail::stored_or_lazy X>
  named_tensor(std::string name, const X& x) : array_{std::move(name)} {
    detail::check_host_access<detail::home_space<X>>();
    if constexpr (detail::lazy<X>) {
      hold(view(tensor<typename X::value_type, X::rank>(x)));
    } else if constexpr (detail::has_buffer<X>) {
      hold(view<const typename X::value_type, X::rank>(x));
    } else {
      hold(x);
    }
  }

 private:
  friend struct detail::saved_array;

  template <class X>
  void hold(const X& x) {
    using value_type = typename X::value_type;
    using wide_type = std::conditional_t<std::is_same_v<value_type, bfloat16>, float, value_type>;
    array_.type = detail::dtype_of<value_type>;
    for (const index_t extent : x.shape()) array_.shape.push_back(extent);
    array_.write = [x](detail::byte_sink& sink, bool widen) {
      const auto write = widen ? detail::write_elements<wide_type, value_type>
                               : detail::write_elements<value_type, value_type>;
      write(sink, x.data(), x.shape().data(), x.strides().data(), int{X::rank});
    };
  }

  detail::saved_array array_;
};

inline const detail::saved_array& detail::saved_array::of(const named_tensor& x) { return x.array_; }

}  // namespace einloom
