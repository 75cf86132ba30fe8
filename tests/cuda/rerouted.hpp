// Included before a test of the CPU back end, it sends that test's evaluations to the CUDA back end on the
// emulator. The tensors stay in host memory. Cases about the CPU itself have the tag [cpu], and those
// too large to emulate [huge].
#pragma once

// So that a case about the CPU still compiles.
#define CATCH_CONFIG_RUNTIME_STATIC_REQUIRE

#include <einloom/cuda.hpp>

namespace einloom::detail {

template <>
struct backend<host, native> : backend<device, native> {
  using options = cpu;

  struct context : gpu::context {
    explicit context(const cpu& given)
        : gpu::context((prepare_emulator(), cuda::gpu{.workspace = with_scope(given).workspace})) {}
  };

  /// As on the CPU, a bad index is thrown by the evaluation that meets it.
  template <class Program, class Expression>
  struct bound_for : gpu::bound_program<Program, Expression> {
    using on_device = gpu::bound_program<Program, Expression>;

    bound_for(const index_values& values, const arguments& given, const destination* destinations, const cpu&)
        : on_device(values, given, destinations, {}) {}

    void run() { on_device::run(), einloom::sync(); }
    void run_once() { on_device::run_once(), einloom::sync(); }
  };

 private:
  /// With few multiprocessors, small shapes take the ways that large ones do on a real device.
  static void prepare_emulator() {
    [[maybe_unused]] static const bool once = [] {
      emulator::set_attribute(cudaDevAttrMultiProcessorCount, 4);
      return emulator::settings().allows_host_memory = true;
    }();
  }
};

}  // namespace einloom::detail
