// Planted faults of place: tails, alignment, memory that is not the kernel's, and launches past the limits.
#include <vector>

#include "planted.hpp"

using namespace einloom::cases;

namespace {

void plain_copy(copying given) { store(given.out + own_element(), load(given.in + own_element())); }

template <class Change>
trial launched_with(Change) {
  return {.kernel = plain_copy, .start = [](const trial& own, copying given) {
            trial changed = own;
            Change{}(changed, given);
            changed.launch(given);
          }};
}

}  // namespace

CASE("bad tails are found") {
  const auto reads_past = [](copying given) {
    if (own_element() < given.count + (given.faulty ? 1 : 0)) plain_copy(given);
  };
  CHECK(caught({reads_past, 2, 64, 100},
               "a read of 4 bytes at offset 400 is past the end of an allocation of 400"));
  const auto writes_past = [](copying given) {
    const bool inside = own_element() < given.count;
    if (inside || given.faulty) store(given.out + own_element(), inside ? load(given.in + own_element()) : 0);
  };
  CHECK(caught({writes_past, 2, 64, 100}, "a write of 4 bytes at offset 400 is past the end"));
  const auto last_vector = [](copying given) {
    if (own_element() >= given.count) return;
    if (own_element() % 4 == 0 && (given.faulty || own_element() + 4 <= given.count))
      load(reinterpret_cast<const float4*>(given.in + own_element()));
    plain_copy(given);
  };
  CHECK(caught({last_vector, 2, 64, 102}, "a read of 16 bytes at offset 400 is past the end"));
  const auto last_copy = [](copying given) {
    if (own_element() == 100) copy_async(tile(), given.in + 100, given.faulty ? 16 : 0);
    if (own_element() < given.count) plain_copy(given);
  };
  CHECK(caught({last_copy, 2, 64, 102}, "a read of 16 bytes at offset 400 is past the end"));
  const auto halo = [](copying given) {
    if (own_element() > 0 || given.faulty) load(given.in + own_element() - 1);
    plain_copy(given);
  };
  CHECK(caught({halo}, "allocation"));
  const auto tail_left_out = [](copying given) {
    if (own_element() < (given.faulty ? given.count / 4 * 4 : given.count)) plain_copy(given);
  };
  CHECK(caught({tail_left_out, 2, 64, 102}, "a wrong result"));
}

CASE("misaligned accesses are found") {
  const auto global = [](copying given) {
    load(reinterpret_cast<const uint4*>(given.in + (given.faulty ? 2 : 4)));
    plain_copy(given);
  };
  CHECK(caught({global}, "is misaligned"));
  const auto padded_rows = [](copying given) {
    if (own_thread() < 8)
      store(reinterpret_cast<float2*>(tile() + own_thread() * (given.faulty ? 5 : 6)), {});
    plain_copy(given);
  };
  CHECK(caught({padded_rows}, "is misaligned"));
  const auto source_of_copy = [](copying given) {
    if (own_thread() == 0) copy_async(tile(), given.in + (given.faulty ? 1 : 4), 16);
    plain_copy(given);
  };
  CHECK(caught({source_of_copy}, "is misaligned"));
  const auto source_of_zeros = [](copying given) {
    if (own_thread() == 0) copy_async(tile(), given.in + (given.faulty ? 1 : 4), 0);
    plain_copy(given);
  };
  CHECK(caught({source_of_zeros}, "is misaligned"));
  const auto rows_of_matrices = [](copying given) {
    std::uint32_t fragment[4];
    load_matrices<false>(fragment, tile() + own_thread() % 8 * (given.faulty ? 6 : 8));
    plain_copy(given);
  };
  CHECK(caught({rows_of_matrices}, "is misaligned"));
}

CASE("misuse of shared memory is found") {
  const auto past_the_end = [](copying given) {
    store(tile() + own_thread() + (given.faulty ? 1 : 0), 0.0F);
    plain_copy(given);
  };
  CHECK(caught({past_the_end}, "at offset 256 is past the block's 256 bytes of shared memory"));
  const auto never_cleared = [](copying given) {
    if (!given.faulty || blockIdx.x == 0) store(tile() + own_thread(), 0.0F);
    store(given.out + own_element(), load(tile() + own_thread()) + load(given.in + own_element()));
  };
  CHECK(caught({never_cleared}, "a wrong result"));
  const auto matrices_from_global = [](copying given) {
    std::uint32_t fragment[4];
    load_matrices<true>(fragment, given.faulty ? given.in : tile());
    plain_copy(given);
  };
  CHECK(caught({matrices_from_global}, "must be in shared memory"));
}

CASE("memory that is not the device's is found") {
  CHECK(caught(launched_with([](trial&, copying& given) {
                 static const std::vector<float> on_host(given.in, given.in + given.count);
                 if (given.faulty) given.in = on_host.data();
               }),
               "allocation"));
  CHECK(caught(launched_with([](trial&, copying& given) {
                 float* elsewhere = nullptr;
                 cudaSetDevice(given.faulty ? 1 : 0);
                 cudaMalloc(&elsewhere, 512);
                 cudaMemcpy(elsewhere, given.in, 512, cudaMemcpyDefault);
                 cudaSetDevice(0);
                 given.in = elsewhere;
               }),
               "a kernel on device 0 touches the memory of device 1"));
}

CASE("launches past the limits are refused") {
  CHECK(caught(launched_with([](trial& own, copying& given) { own.threads = given.faulty ? 1025 : 64; }),
               "cudaErrorInvalidConfiguration"));
  CHECK(caught(launched_with([](trial& own, copying& given) { own.blocks = given.faulty ? 0 : 2; }),
               "cudaErrorInvalidConfiguration"));
  CHECK(caught(launched_with([](trial& own, copying& given) {
                 own.shared_bytes = (48 << 10) + 1;
                 if (!given.faulty)
                   cudaFuncSetAttribute(own.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
               }),
               "cudaErrorInvalidValue"));
}

#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define EINLOOM_ADDRESS_SANITIZER
#endif
#endif
#if defined(EINLOOM_ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
CASE("AddressSanitizer sees what does not go through load and store") {
  const auto bare_tail = [](copying given) {
    if (own_element() < given.count || given.faulty) given.out[own_element()] = given.in[own_element()];
  };
  CHECK(caught({bare_tail, 2, 64, 100}, "heap-buffer-overflow"));
  const auto past_registers = [](copying given) {
    float registers[4]{};
    float* volatile first = registers;
    __syncthreads();
    first[given.faulty ? 4 : 3] = 1;
    plain_copy(given);
  };
  CHECK(caught({past_registers}, "stack-buffer-overflow"));
}
#endif
