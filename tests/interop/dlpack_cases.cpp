// DLPack's rules of ownership and layout, on tensors made by hand. dlpack_check.py has real neighbours.
#include <einloom/dlpack.hpp>

#include <catch2/catch_test_macros.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace el = einloom;
using el::_;
using ints = std::vector<int>;

namespace {

/// The 2 by 3 elements 1 to 6, which start at a byte offset and have null strides.
template <class Managed = DLManagedTensorVersioned>
struct producer {
  producer() {
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<producer*>(self->manager_ctx)->deletions; };
    managed.dl_tensor = {values, {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape, nullptr, sizeof(int)};
    if constexpr (requires { managed.version; }) managed.version = {1, 99};
  }

  int values[7] = {0, 1, 2, 3, 4, 5, 6};
  std::int64_t shape[2] = {2, 3}, strides[2] = {INT64_MAX, 1};
  Managed managed{};
  DLTensor& tensor = managed.dl_tensor;
  std::atomic<int> deletions = 0;
};

ints listed(el::span<const int, 2> x) { return {x.begin(), x.end()}; }

/// Whether a tensor that has been spoilt is refused with `words`, and deleted once.
bool is_refused(const char* words, void (*spoil)(producer<>&)) {
  producer<> given;
  spoil(given);
  try {
    el::from_dlpack<int, 2>(&given.managed);
  } catch (const el::error& error) {
    UNSCOPED_INFO(error.what());
    return std::string(error.what()).find(words) != std::string::npos && given.deletions == 1;
  }
  return false;
}

}  // namespace

TEST_CASE("an imported tensor is deleted once, by the last thread to let go") {
  producer<DLManagedTensor> given;
  std::vector<std::jthread> threads;
  std::atomic<bool> go = false;
  std::atomic<int> total = 0;
  {
    const auto x = el::from_dlpack<int, 2>(&given.managed);
    CHECK(listed(x) == ints{1, 2, 3, 4, 5, 6});
    for (int j = 0; j < 3; ++j) {
      threads.emplace_back([&, column = x.slice(_, j)] {
        go.wait(false);
        total += column(1);
      });
    }
  }
  CHECK(given.deletions == 0);
  go = true;
  go.notify_all();
  threads.clear();
  CHECK(total == 15);
  CHECK(given.deletions == 1);
}

TEST_CASE("what DLPack allows is imported") {
  producer<> given;
  given.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  given.managed.deleter = nullptr;
  given.tensor.device.device_type = kDLCUDAHost;
  given.tensor.byte_offset = 2 * sizeof(int);
  given.tensor.strides = given.strides;
  given.shape[0] = 1;
  given.strides[1] = -1;
  CHECK(listed(el::from_dlpack<const int, 2>(&given.managed)) == ints{2, 1, 0});

  DLTensor scalar = given.tensor;
  scalar.ndim = 0;
  scalar.shape = scalar.strides = nullptr;
  CHECK(el::from_dlpack<int, 0>(scalar).item() == 2);

  given.shape[1] = 0;
  given.tensor.data = nullptr;
  CHECK(el::from_dlpack<int, 2>(given.tensor).shape() == std::array<el::index_t, 2>{1, 0});
}

TEST_CASE("anything else is refused, and still deleted") {
  CHECK(is_refused("version is 2", [](producer<>& p) { p.managed.version.major = 2; }));
  CHECK(is_refused("read-only", [](producer<>& p) { p.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY; }));
  CHECK(is_refused("uint32, not int32", [](producer<>& p) { p.tensor.dtype.code = kDLUInt; }));
  CHECK(is_refused("4 lanes", [](producer<>& p) { p.tensor.dtype.lanes = 4; }));
  CHECK(is_refused("rank 1, not 2", [](producer<>& p) { p.tensor.ndim = 1; }));
  CHECK(is_refused("el::device", [](producer<>& p) { p.tensor.device.device_type = kDLCUDA; }));
  CHECK(is_refused("type 8", [](producer<>& p) { p.tensor.device.device_type = kDLMetal; }));
  CHECK(is_refused("aligned to 4", [](producer<>& p) { p.tensor.byte_offset = 2; }));
  CHECK(is_refused("byte offset", [](producer<>& p) { p.tensor.byte_offset = UINT64_MAX - 3; }));
  CHECK(is_refused("null pointer", [](producer<>& p) { p.tensor.data = nullptr; }));
  CHECK(is_refused("null pointer", [](producer<>& p) { p.tensor.shape = nullptr; }));
  CHECK(is_refused("negative", [](producer<>& p) { p.shape[0] = -2; }));
  CHECK(is_refused("too large", [](producer<>& p) { p.shape[0] = INT64_MAX; }));
  CHECK(is_refused("strides", [](producer<>& p) { p.tensor.strides = p.strides; }));
  CHECK_THROWS_AS((el::from_dlpack<int, 2>(static_cast<DLManagedTensor*>(nullptr))), el::error);
}

TEST_CASE("an export keeps the buffer until its deleter runs, on any thread") {
  producer<> given;
  DLManagedTensor* const out =
      el::to_dlpack<DLManagedTensor>(el::from_dlpack<int, 2>(&given.managed).slice(el::range(_, _, -1)));
  CHECK(out->dl_tensor.data == given.values + 4);
  CHECK(listed(el::from_dlpack<int, 2>(out->dl_tensor)) == ints{4, 5, 6, 1, 2, 3});
  CHECK(given.deletions == 0);
  std::thread(out->deleter, out).join();
  CHECK(given.deletions == 1);
}

TEST_CASE("an export follows the buffer, and says whether it is read-only") {
  el::tensor<int, 2> x{{1, 2}};
  DLManagedTensorVersioned *const writable = el::to_dlpack(x), *const constant =
                                                                   el::to_dlpack(std::as_const(x));
  CHECK((writable->flags == 0 && constant->flags == DLPACK_FLAG_BITMASK_READ_ONLY));
  x = el::tensor<int, 2>{{}, {}};
  el::from_dlpack<int, 2>(writable)(0, 0) = 7;
  CHECK(listed(el::from_dlpack<const int, 2>(constant)) == ints{7, 2});

  DLManagedTensorVersioned* const nothing = el::to_dlpack(x);
  CHECK(nothing->dl_tensor.data == nullptr);
  CHECK(el::from_dlpack<int, 2>(nothing).extent(0) == 2);
}
