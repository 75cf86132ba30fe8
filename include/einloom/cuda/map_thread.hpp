// What one CUDA thread does for a plan of one map stage. It is keyed on flat types alone, as nvcc requires
// of a kernel, and also compiles as plain C++, so that tests can run it on the CPU.
#pragma once

#include <cstddef>

#include <einloom/plan/point.hpp>

namespace einloom::detail {

/// Everything that a thread needs, passed by value. No buffer, nor the stage, has more than `Rank` axes.
template <std::size_t Buffers, std::size_t Rank, std::size_t Terms, std::size_t Uniforms>
struct map_arguments {
  std::byte* addresses[Buffers];
  index_t strides[Buffers][Rank];
  index_t values[Terms];
  any_scalar uniforms[Uniforms];
  index_t extents[Rank];
  index_t count;

  template <id Buffer, class T>
  EINLOOM_HD EINLOOM_INLINE T* data() const {
    return reinterpret_cast<T*>(addresses[Buffer]);
  }
  template <id Buffer>
  EINLOOM_HD EINLOOM_INLINE index_t stride(int axis) const {
    return strides[Buffer][axis];
  }
};

template <class Code, class Accesses, int Rank, class Arguments>
struct map_thread {
  using arguments_type = Arguments;

  /// Computes the points `thread`, `thread + threads` and so on, counted in row-major order.
  EINLOOM_HD static EINLOOM_INLINE void run(const Arguments& given, index_t thread, index_t threads) {
    point_machine<Accesses, const Arguments> machine{given, given.uniforms};
    registers<Code, scalar_form> file;
    file.start(machine);
    for (index_t at = thread; at < given.count; at += threads) {
      index_t rest = at;
      for (int k = Rank - 1; k > 0; --k) {
        machine.point[k] = rest % given.extents[k];
        rest /= given.extents[k];
      }
      machine.point[0] = rest;
      file.run(machine);
    }
  }
};

}  // namespace einloom::detail
