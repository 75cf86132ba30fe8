// What `schedule_traits` are told about the CPU that a file is built for.
#pragma once

#include <einloom/cpu/simd/pack.hpp>
#include <einloom/plan/named_values.hpp>

namespace einloom::detail {

template <class Target>
struct cpu_processor {
#ifdef __aarch64__
  static constexpr processor value{instruction_set::neon, register_bytes<Target>, 32};
#else
  static constexpr processor value = register_bytes<Target> == 64 ? processor{instruction_set::avx512, 64, 32}
                                     : register_bytes<Target> == 32 ? processor{instruction_set::avx2, 32, 16}
                                                                    : processor{instruction_set::sse, 16, 16};
#endif
};

}  // namespace einloom::detail
