// DLPack in and out: `from_dlpack` and `to_dlpack`. For device memory, also include <einloom/cuda.hpp>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

// A copy that came with another library, such as <ATen/dlpack.h>, serves if it was included first.
#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif
#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION != 1
#error "einloom: <einloom/dlpack.hpp> needs the dlpack.h of DLPack 1.x"
#endif

#include <einloom/core/adopt.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/core/tensor.hpp>

namespace einloom {
namespace detail {

template <class Managed>
concept managed_tensor =
    std::is_same_v<Managed, DLManagedTensorVersioned> || std::is_same_v<Managed, DLManagedTensor>;

constexpr DLDataType dlpack_type(dtype type) {
  const DLDataTypeCode code = type == dtype::boolean           ? kDLBool
                              : type == dtype::bf16            ? kDLBfloat
                              : kind_of(type) == kind::real    ? kDLFloat
                              : kind_of(type) == kind::complex ? kDLComplex
                              : is_signed(type)                ? kDLInt
                                                               : kDLUInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

constexpr bool is_dlpack_type(DLDataType given, dtype type) {
  const DLDataType own = dlpack_type(type);
  return given.code == own.code && given.bits == own.bits && given.lanes == own.lanes;
}

inline std::string dlpack_type_text(DLDataType given) {
  for (int type = 0; type < dtype_count; ++type) {
    if (is_dlpack_type(given, static_cast<dtype>(type))) return name_of(static_cast<dtype>(type));
  }
  return "of type code " + std::to_string(given.code) + " with " + std::to_string(given.bits) + " bits and " +
         std::to_string(given.lanes) + (given.lanes == 1 ? " lane" : " lanes");
}

inline void check_dlpack_device(DLDeviceType given, bool for_host) {
  if (given == kDLCUDAHost || given == kDLCUDAManaged) return;
  if (for_host ? given == kDLCPU || given == kDLROCMHost : given == kDLCUDA) return;
  if (given == kDLCUDA) throw error("from_dlpack: the elements are in CUDA memory; ask for el::device");
  if (given == kDLCPU) throw error("from_dlpack: the elements are in host memory; ask for el::host");
  throw error("from_dlpack: the elements are on a device of type " + std::to_string(given) +
              ", which einloom cannot reach");
}

/// Checks all that does not depend on the strides, and gives the address of the first element.
inline void* first_of_dlpack(const DLTensor& given, dtype type, std::size_t alignment, int rank,
                             bool for_host) {
  check_dlpack_device(given.device.device_type, for_host);
  if (!is_dlpack_type(given.dtype, type))
    throw error("from_dlpack: the elements are " + dlpack_type_text(given.dtype) + ", not " + name_of(type));
  if (given.ndim != rank) {
    throw shape_error("from_dlpack: the tensor has rank " + std::to_string(given.ndim) + ", not " +
                      std::to_string(rank));
  }
  if (rank > 0 && given.shape == nullptr) throw error("from_dlpack: the shape is a null pointer");
  if (checked_size(given.shape, rank, static_cast<std::size_t>(size_of(type))) == 0) return nullptr;
  if (given.data == nullptr)
    fail_shape("from_dlpack: a null pointer cannot have the shape ", given.shape, rank, "");
  if (given.byte_offset > static_cast<std::uint64_t>(PTRDIFF_MAX))
    throw error("from_dlpack: no memory can hold the byte offset " + std::to_string(given.byte_offset));
  void* const first = static_cast<std::byte*>(given.data) + given.byte_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % alignment != 0) {
    throw error("from_dlpack: the elements are not aligned to " + std::to_string(alignment) +
                " bytes; have the producer copy them");
  }
  return first;
}

struct call_deleter {
  template <managed_tensor Managed>
  void operator()(Managed* managed) const noexcept {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }
};

/// What a consumer gets, with all that it points at.
template <class Managed, std::size_t Rank, class Space>
struct exported {
  static void release(Managed* managed) noexcept {
    const std::unique_ptr<exported> self(static_cast<exported*>(managed->manager_ctx));
    self->use.finish();
  }

  shared_use<Space> use;
  layout<Rank> places;
  buffer owner{};
  Managed managed{};
};

template <class Managed, class X>
constexpr bool check_exported() {
  static_assert(
      has_buffer<X>,
      "einloom: to_dlpack shares the ownership of a tensor or view; evaluate into a tensor first, or "
      "give a span its owner with el::adopt");
  if constexpr (has_buffer<X>) {
    static_assert(std::is_same_v<Managed, DLManagedTensorVersioned> || !std::is_const_v<reachable_element<X>>,
                  "einloom: a DLManagedTensor cannot say that it is read-only; use DLManagedTensorVersioned");
  }
  return has_buffer<X>;
}

}  // namespace detail

/// A span of an unmanaged tensor. Another type, rank or space throws, as does misalignment.
template <class T, std::size_t Rank, class Space = host>
span<T, Rank, Space> from_dlpack(const DLTensor& given) {
  T* const first = static_cast<T*>(detail::first_of_dlpack(given, detail::dtype_of<T>, alignof(T), int{Rank},
                                                           std::is_same_v<Space, host>));
  detail::per_axis<Rank> extents{};
  for (std::size_t axis = 0; axis != Rank; ++axis) extents[axis] = given.shape[axis];
  auto places = detail::layout<Rank>::row_major(extents);
  // Before version 1.2, null strides meant row-major. Those of an empty tensor or a lone index may be
  // anything.
  if (given.strides != nullptr && first != nullptr) {
    for (std::size_t axis = 0; axis != Rank; ++axis) {
      if (extents[axis] > 1) places.strides[axis] = given.strides[axis];
    }
    detail::check_borrowed(first, extents.values, places.strides.values, int{Rank}, sizeof(T));
  }
  return detail::internals::make<span<T, Rank, Space>>(first, places);
}

/// Takes `managed` over, whatever happens: its deleter is called once, before an exception leaves or else
/// with the last view or expression, on that one's thread. A read-only tensor needs a const `T`.
template <class T, std::size_t Rank, class Space = host, detail::managed_tensor Managed>
view<T, Rank, Space> from_dlpack(Managed* managed) {
  if (managed == nullptr) throw error("from_dlpack: the tensor is a null pointer");
  std::unique_ptr<Managed, detail::call_deleter> owner(managed);
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    if (managed->version.major != DLPACK_MAJOR_VERSION)
      throw error("from_dlpack: the major version is " + std::to_string(managed->version.major) + ", not 1");
    if (!std::is_const_v<T> && (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
      throw error("from_dlpack: the tensor is read-only; ask for const elements");
  }
  return einloom::adopt(std::move(owner), einloom::from_dlpack<T, Rank, Space>(managed->dl_tensor));
}

/// A new share in the buffer of a tensor or view, which lasts until the result's deleter is called, on any
/// thread. Const elements are marked read-only.
template <detail::managed_tensor Managed = DLManagedTensorVersioned, detail::stored_or_lazy X>
[[nodiscard]] Managed* to_dlpack(X&& x) {
  if constexpr (detail::check_exported<Managed, X>()) {
    using plain = std::remove_cvref_t<X>;
    using space = detail::home_space<X>;
    using held = detail::exported<Managed, plain::rank, space>;
    void* const first = x.size() == 0 ? nullptr : const_cast<typename plain::value_type*>(x.data());
    auto* const made = new held{detail::shared_use<space>(first), detail::internals::layout_of(x)};
    made->owner = detail::internals::owner_of(static_cast<X&&>(x));

    Managed& managed = made->managed;
    managed.manager_ctx = made;
    managed.deleter = held::release;
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
      managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
      managed.flags = std::is_const_v<detail::reachable_element<X>> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    }
    DLTensor& tensor = managed.dl_tensor;
    tensor.data = first;
    tensor.device = {std::is_same_v<space, host> ? kDLCPU : kDLCUDA, made->use.device_number()};
    tensor.ndim = int{plain::rank};
    tensor.dtype = detail::dlpack_type(detail::dtype_of<typename plain::value_type>);
    tensor.shape = made->places.extents.values;
    tensor.strides = made->places.strides.values;
    return &managed;
  } else {
    return nullptr;
  }
}

/// For device memory. The `cudaStream_t` `consumer` first waits for what the current stream has been given.
template <detail::managed_tensor Managed = DLManagedTensorVersioned, detail::stored X, class Stream>
[[nodiscard]] Managed* to_dlpack(X&& x, Stream consumer) {
  static_assert(std::is_same_v<detail::home_space<X>, device>,
                "einloom: host memory has no stream; leave it out");
  detail::shared_use<detail::home_space<X>>(x.size() == 0 ? nullptr : x.data()).hold_back(consumer);
  return einloom::to_dlpack<Managed>(static_cast<X&&>(x));
}

}  // namespace einloom
