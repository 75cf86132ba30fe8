// How far each thread has come on each stream, so that memory can be freed behind that work even after the
// stream is gone. A stream is touched only while a scope or a call names it: on leaving, it gets an event.
#pragma once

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

  /// Whether this is the calling thread's mark on `stream`.
  bool is_own(int number, cudaStream_t stream) const {
    return thread_ == this_thread() && device_ == number && stream_ == stream;
  }
  /// Whether work that this thread gives to `stream` now comes after the marked work.
  bool precedes(cudaStream_t stream) const { return stream_ == stream && !out_of_reach(); }

  void note_work() { behind_ = true; }
  void forget_work() { behind_ = false; }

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

  /// Makes `waiting` wait for the marked work.
  bool hold_back(cudaStream_t waiting) noexcept {
    return catch_up() && (event_ == nullptr || succeeded(cudaStreamWaitEvent(waiting, event_, 0)));
  }

 private:
  static const void* this_thread() {
    static thread_local char place;
    return &place;
  }
  bool out_of_reach() const { return stream_ == cudaStreamPerThread && thread_ != this_thread(); }

  const void* thread_ = this_thread();
  int device_;
  cudaStream_t stream_;
  cudaEvent_t event_ = nullptr;
  bool behind_ = false;  ///< the stream may have work after the event
};

using shared_mark = std::shared_ptr<stream_mark>;

struct stream_marks {
  std::mutex lock;
  std::vector<shared_mark> all;

  stream_mark* find(int number, cudaStream_t stream) const {
    for (const shared_mark& mark : all) {
      if (mark->is_own(number, stream)) return mark.get();
    }
    return nullptr;
  }

  /// Notes that this thread is about to give `stream` work, and puts its mark among `marks`.
  void note_work(int number, cudaStream_t stream, std::vector<shared_mark>& marks) {
    const auto noted = [&](const shared_mark& mark) {
      if (mark->is_own(number, stream)) mark->note_work();
      return mark->is_own(number, stream);
    };
    for (const shared_mark& mark : marks) {
      if (noted(mark)) return;
    }
    for (const shared_mark& mark : all) {
      if (noted(mark)) return marks.push_back(mark);
    }
    std::erase_if(all, [](const shared_mark& mark) { return mark.use_count() == 1; });
    marks.push_back(all.emplace_back(std::make_shared<stream_mark>(number, stream)));
    marks.back()->note_work();
  }
};

/// This thread is done with `stream`, of the current device: it has waited for it, or else is leaving it.
inline void settle_stream(cudaStream_t stream, bool waited) noexcept {
  int number = 0;
  if (!succeeded(cudaGetDevice(&number))) return;
  stream_marks& marks = lasting<stream_marks>();
  const std::lock_guard<std::mutex> locked(marks.lock);
  if (stream_mark* const mark = marks.find(number, stream)) {
    if (!waited) mark->catch_up();
    mark->forget_work();
  }
}

}  // namespace einloom::detail::gpu
