// A fused function as a Python module, with nanobind. It reads and writes NumPy's and PyTorch's arrays where
// they lie, with any strides.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include <einloom/einloom.hpp>

namespace el = einloom;
namespace nb = nanobind;

namespace {

constexpr auto biased_softmax = el::fuse([](auto x, auto bias) {
  auto e = el::exp(x + bias - el::max(x + bias, el::axis<-1>, el::keepdims));
  return e / el::sum(e, el::axis<-1>, el::keepdims);
});

template <class T, std::size_t Rank>
using array = nb::ndarray<T, nb::ndim<Rank>, nb::device::cpu>;

/// It is valid while `given` lives. NumPy can make a misaligned array, which C++ may not read.
template <std::size_t Rank, class T>
el::span<T, Rank> span_of(const array<T, Rank>& given) {
  if (reinterpret_cast<std::uintptr_t>(given.data()) % alignof(T) != 0)
    throw nb::value_error("the array is misaligned; pass a copy");
  std::array<el::index_t, Rank> shape{}, strides{};
  for (std::size_t axis = 0; axis < Rank; ++axis) {
    shape[axis] = given.shape_ptr()[axis];
    strides[axis] = given.stride(axis);
  }
  return el::borrow(given.data(), shape, strides);
}

/// Touches no Python object while it computes, so other threads may run.
void softmax_into(const array<float, 2>& out, const array<const float, 2>& x,
                  const array<const float, 1>& bias) {
  const auto destination = span_of<2>(out);
  const auto e = biased_softmax(span_of<2>(x), span_of<1>(bias));
  const nb::gil_scoped_release released;
  destination = e;
}

/// Python gets the memory of a new tensor, and a capsule that frees it.
nb::object softmax(nb::handle given, const array<const float, 1>& bias) {
  array<const float, 2> x;
  if (!nb::try_cast(given, x, false))
    throw nb::type_error("x must be a matrix of float32 in the CPU's memory");
  using matrix = el::tensor<float, 2>;
  auto made =
      std::make_unique<matrix>(el::empty<float>(biased_softmax(span_of<2>(x), span_of<1>(bias)).shape()));
  const nb::capsule owner(made.get(), [](void* tensor) noexcept { delete static_cast<matrix*>(tensor); });
  matrix& y = *made.release();
  const array<float, 2> out(
      y.data(), {static_cast<std::size_t>(y.extent(0)), static_cast<std::size_t>(y.extent(1))}, owner);
  softmax_into(out, x, bias);

  const nb::object torch = nb::module_::import_("sys").attr("modules").attr("get")("torch");
  if (!torch.is_none() && nb::isinstance(given, torch.attr("Tensor")))
    return nb::cast(nb::ndarray<nb::pytorch, float>(out), nb::rv_policy::reference);
  return nb::cast(nb::ndarray<nb::numpy, float>(out), nb::rv_policy::reference);
}

/// nanobind turns any other `el::error` into a RuntimeError, and `std::bad_alloc` into a MemoryError.
void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const el::shape_error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const el::index_error& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  }
}

}  // namespace

// With `noconvert`, an array of another type is a TypeError, and never a silent copy.
NB_MODULE(fused, module) {
  nb::register_exception_translator(translate);
  module.def(
      "softmax", softmax, nb::arg("x"), nb::arg("bias").noconvert(),
      "The softmax of each row of x + bias: a PyTorch tensor if x is one, and otherwise a NumPy array.");
  module.def("softmax_into", softmax_into, nb::arg("out").noconvert(), nb::arg("x").noconvert(),
             nb::arg("bias").noconvert(), "The same, written into out, which may overlap the operands.");
}
