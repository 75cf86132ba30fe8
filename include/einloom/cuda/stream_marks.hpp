// How far each thread has come on each stream, so that memory can be freed behind that work even after the
// stream is gone. A stream is touched only while a scope or a call names it: on leaving, it gets an event.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include <einloom/cuda/capture.hpp>
#include <einloom/cuda/devices.hpp>

namespace einloom::detail::gpu {

/// Its members may change, and be read, only under the lock of `stream_marks`.
class stream_mark {
 public:
  stream_mark(int number, cudaStream_t stream) : device_(number), stream_(stream) {}
  stream_mark(const stream_mark&) = delete;
  stream_mark& operator=(const stream_mark&) = delete;
  ~stream_mark() {
    if (event_ != nullptr) succeeded(cudaEventDestroy(event_));
  }

  /// Whether this is the calling thread's mark on `stream`. The null stream is never left, so all share one.
  bool is_own(int number, cudaStream_t stream) const {
    return device_ == number && stream_ == stream && (stream == nullptr || thread_ == this_thread());
  }
  /// Whether work that this thread gives to `stream` now comes after the marked work.
  bool precedes(cudaStream_t stream) const { return stream_ == stream && !out_of_reach(); }

  void note_work() { behind_ = true; }
  /// The stream may be destroyed after this.
  void leave() noexcept {
    catch_up();
    behind_ = false;
  }
  bool is_finished() const { return !behind_ && (event_ == nullptr || !is_pending(cudaEventQuery(event_))); }

  /// Makes `waiting` wait for the marked work.
  bool hold_back(cudaStream_t waiting) noexcept {
    return catch_up() && (event_ == nullptr || succeeded(cudaStreamWaitEvent(waiting, event_, 0)));
  }

 private:
  /// Brings the event up to date, which cannot be done during a capture. Its device must be current.
  bool catch_up() noexcept {
    if (!behind_) return true;
    // The legacy stream waits for the default stream of every thread.
    const cudaStream_t stream = out_of_reach() ? cudaStreamLegacy : stream_;
    if (capturing(stream)) return false;
    if (event_ == nullptr && !succeeded(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)))
      return false;
    return succeeded(cudaEventRecord(event_, stream));
  }

  /// Unlike a `std::thread::id`, it is never used again.
  static std::uint64_t this_thread() {
    static std::atomic<std::uint64_t> count = 0;
    static thread_local const std::uint64_t own = ++count;
    return own;
  }
  bool out_of_reach() const { return stream_ == cudaStreamPerThread && thread_ != this_thread(); }

  std::uint64_t thread_ = this_thread();
  int device_;
  cudaStream_t stream_;
  cudaEvent_t event_ = nullptr;
  bool behind_ = false;  ///< the stream may have work after the event
};

using shared_mark = std::shared_ptr<stream_mark>;

struct stream_marks {
  std::mutex lock;
  std::vector<shared_mark> all;

  /// Notes that this thread is about to give `stream` work, and puts its mark among `marks`.
  void note_work(int number, cudaStream_t stream, std::vector<shared_mark>& marks) {
    for (const shared_mark& mark : marks) {
      if (mark->is_own(number, stream)) return mark->note_work();
    }
    if (marks.size() >= many) {
      const beside_capture allowed;
      std::erase_if(marks, [](const shared_mark& mark) { return mark->is_finished(); });
    }
    marks.push_back(own_mark(number, stream));
    marks.back()->note_work();
  }

 private:
  /// A block that outlives more streams than this forgets those that have finished.
  static constexpr std::size_t many = 8;

  shared_mark own_mark(int number, cudaStream_t stream) {
    for (const shared_mark& mark : all) {
      if (mark->is_own(number, stream)) return mark;
    }
    std::erase_if(all, [](const shared_mark& mark) { return mark.use_count() == 1; });
    return all.emplace_back(std::make_shared<stream_mark>(number, stream));
  }
};

/// This thread no longer names `stream`, which is of the current device.
inline void leave_stream(cudaStream_t stream) noexcept {
  int number = 0;
  if (!succeeded(cudaGetDevice(&number))) return;
  stream_marks& marks = lasting<stream_marks>();
  const std::lock_guard<std::mutex> locked(marks.lock);
  for (const shared_mark& mark : marks.all) {
    if (mark->is_own(number, stream)) mark->leave();
  }
}

}  // namespace einloom::detail::gpu
