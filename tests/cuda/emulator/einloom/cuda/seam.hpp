// Takes the place of the library's header of this name, and hands what kernels do to the emulator.
#pragma once

#include <cuda_runtime.h>

#define EINLOOM_KERNELS

#include <cstddef>
#include <cstdint>

namespace einloom::emulator {

std::byte* shared_memory();
void copy_async(void* shared, const void* global, int bytes);
void prefetch(const void* global);
void sync_grid(const char* file = __builtin_FILE(), int line = __builtin_LINE());
void commit_copies();
void wait_for_copies(int pending);
void load_matrices(std::uint32_t* to, const void* shared_row, bool transposed);
void multiply_matrices(float* sums, const std::uint32_t* a, const std::uint32_t* b, bool brain);
void multiply_bytes(std::int32_t* sums, const std::uint32_t* a, const std::uint32_t* b, bool signed_a,
                    bool signed_b);

/// There are no libraries, unless a test sets this before the first is looked for.
inline void* (*fake_library)(const char* library, const char* name) = nullptr;

}  // namespace einloom::emulator

namespace einloom::detail::gpu {

using emulator::commit_copies;
using emulator::copy_async;
using emulator::prefetch;
using emulator::shared_memory;
using emulator::sync_grid;

/// By value, every thread of every resident block would have a copy on its stack.
template <class Arguments>
using large_parameter = const Arguments&;

inline void* library_function(const char* library, const char* name) {
  return emulator::fake_library == nullptr ? nullptr : emulator::fake_library(library, name);
}

template <class T>
T* in_global(T* address) {
  return address;
}

// These two are always inlined, as the counters tell accesses apart by where they are in the code.

template <class T>
[[gnu::always_inline]] inline T load(const T* from) {
  emulator::note_access(from, sizeof(T), alignof(T), emulator::touch::read);
  return *from;
}
template <class T>
[[gnu::always_inline]] inline void store(T* to, T value) {
  emulator::note_access(to, sizeof(T), alignof(T), emulator::touch::write);
  *to = value;
}

template <int Pending>
void wait_for_copies() {
  emulator::wait_for_copies(Pending);
}

template <bool Transposed>
void load_matrices(std::uint32_t (&to)[4], const void* shared_row) {
  emulator::load_matrices(to, shared_row, Transposed);
}

template <bool Brain>
void multiply_matrices(float (&sums)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  emulator::multiply_matrices(sums, a, b, Brain);
}

template <bool SignedA, bool SignedB>
void multiply_bytes(std::int32_t (&sums)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  emulator::multiply_bytes(sums, a, b, SignedA, SignedB);
}

}  // namespace einloom::detail::gpu
