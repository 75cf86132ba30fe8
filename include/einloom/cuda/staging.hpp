// Copies between the host and the current device, a piece at a time through pinned memory, so that the host
// copies one piece while the device copies another.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <list>
#include <mutex>

#include <einloom/cuda/capture.hpp>
#include <einloom/cuda/devices.hpp>

namespace einloom::detail::gpu {

inline constexpr std::size_t small_piece = std::size_t{64} << 10, large_piece = std::size_t{4} << 20;
/// Of each size. With as many on their way, an upload waits for the oldest.
inline constexpr std::size_t most_pieces = 64;

struct pinned_piece {
  void* data = nullptr;
  cudaEvent_t copied = nullptr;
  graph_holds graphs;
};

/// The pieces of a device that no thread is using, the oldest first. They are never freed, as that would wait
/// for the whole device.
struct pinned_pieces {
  explicit pinned_pieces(int) {}

  std::mutex lock;
  std::list<pinned_piece> small, large;
};

/// A piece that the device has finished with, for one thread to use.
class staging_piece {
 public:
  explicit staging_piece(std::size_t bytes)
      : pieces_(state_of<pinned_pieces>(current_device())),
        home_(bytes <= small_piece ? pieces_.small : pieces_.large) {
    take();
    if (own_.empty()) make(bytes <= small_piece ? small_piece : large_piece);
  }
  staging_piece(const staging_piece&) = delete;
  staging_piece& operator=(const staging_piece&) = delete;
  ~staging_piece() {
    const std::lock_guard<std::mutex> locked(pieces_.lock);
    home_.splice(home_.end(), own_);
  }

  /// Waits for the last copy.
  void* data() {
    check(cudaEventSynchronize(own_.front().copied), "cudaEventSynchronize");
    return own_.front().data;
  }

  void copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
    pinned_piece& piece = own_.front();
    if (!piece.graphs.add(stream)) check(cudaEventRecord(piece.copied, stream), "cudaEventRecord");
  }

 private:
  /// The first idle piece, or the oldest of too many busy ones.
  void take() {
    const std::lock_guard<std::mutex> locked(pieces_.lock);
    auto oldest = home_.end();
    std::size_t busy = 0;
    for (auto piece = home_.begin(); piece != home_.end(); ++piece) {
      if (piece->graphs.any()) continue;
      if (!is_pending(cudaEventQuery(piece->copied))) return own_.splice(own_.end(), home_, piece);
      if (busy++ == 0) oldest = piece;
    }
    if (busy >= most_pieces) own_.splice(own_.end(), home_, oldest);
  }

  void make(std::size_t bytes) {
    pinned_piece& piece = own_.emplace_back();
    check(cudaEventCreateWithFlags(&piece.copied, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    const cudaError_t status = cudaHostAlloc(&piece.data, bytes, cudaHostAllocDefault);
    if (status != cudaSuccess) succeeded(cudaEventDestroy(piece.copied));
    check(status, "cudaHostAlloc");
  }

  pinned_pieces& pieces_;
  std::list<pinned_piece>& home_;
  std::list<pinned_piece> own_;
};

inline bool is_pinned(const void* address) {
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
  return found.type == cudaMemoryTypeHost;
}

/// It has read all of `from` when it returns.
inline void upload(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream) {
  const beside_capture allowed;
  // If nothing is ahead of it, waiting for the device to read pinned memory is quicker than copying it.
  if (bytes > large_piece && is_pinned(from) && !capturing(stream) && !is_pending(cudaStreamQuery(stream))) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
    return check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  }
  for (std::size_t done = 0; done < bytes; done += large_piece) {
    const std::size_t length = std::min(bytes - done, large_piece);
    staging_piece piece(length);
    piece.copy(to + done, std::memcpy(piece.data(), from + done, length), length, stream);
  }
}

/// It has written all of `to` when it returns.
inline void download(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream) {
  const beside_capture allowed;
  const auto length_at = [&](std::size_t done) { return std::min(bytes - done, large_piece); };
  const auto start = [&](staging_piece& piece, std::size_t done) {
    if (done < bytes) piece.copy(piece.data(), from + done, length_at(done), stream);
  };
  const auto finish = [&](staging_piece& piece, std::size_t done) {
    if (done < bytes) std::memcpy(to + done, piece.data(), length_at(done));
  };
  staging_piece even(bytes);
  start(even, 0);
  if (bytes <= large_piece) return finish(even, 0);
  staging_piece odd(bytes);
  for (std::size_t done = 0; done < bytes; done += 2 * large_piece) {
    start(odd, done + large_piece);
    finish(even, done);
    start(even, done + 2 * large_piece);
    finish(odd, done + large_piece);
  }
}

}  // namespace einloom::detail::gpu
