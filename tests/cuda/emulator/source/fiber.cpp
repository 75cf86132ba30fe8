// Switches stacks: by a few instructions on x86-64, and elsewhere by the C library.
#include "fiber.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>

extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
[[gnu::weak]] void __sanitizer_print_stack_trace();
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* first, std::size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* edge);
[[gnu::weak]] void __tsan_release(void* edge);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
void einloom_switch_stacks(void** from, void* to);
}

#ifdef __x86_64__
asm(R"(
  .pushsection .text
  .globl einloom_switch_stacks
  .hidden einloom_switch_stacks
  .type einloom_switch_stacks, @function
einloom_switch_stacks:
  .irp kept, rbp, rbx, r12, r13, r14, r15
  push %\kept
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp kept, r15, r14, r13, r12, rbx, rbp
  pop %\kept
  .endr
  ret
  .popsection
)");
#endif

namespace einloom::emulator {
namespace {

constexpr std::size_t stack_bytes = 512 << 10, guard_bytes = 64 << 10;
/// More than a switch puts below the frame that makes it, or than a new fiber starts with.
constexpr std::size_t switch_bytes = 256;
constexpr unsigned without_ordering = 1;
fiber *leaving = nullptr, *entering = nullptr;

}  // namespace

fiber::fiber() : race_state_(has_thread_sanitizer() ? __tsan_get_current_fiber() : nullptr) {}

fiber::fiber(void (*body)(), std::size_t number)
    : body_(body),
      size_(stack_bytes - number % 64 * 320),
      race_state_(has_thread_sanitizer() ? __tsan_create_fiber(0) : nullptr),
      used_(switch_bytes) {
  void* const mapped = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED || mprotect(mapped, guard_bytes, PROT_NONE) != 0) throw std::bad_alloc();
  char* const bottom = static_cast<char*>(mapped) + guard_bytes;
  bottom_ = bottom;
#ifdef __x86_64__
  // Six registers of 0, the place to go, and a null return address.
  auto* const frame = reinterpret_cast<std::uintptr_t*>(bottom + size_) - 8;
  frame[6] = reinterpret_cast<std::uintptr_t>(&enter);
  context_ = frame;
#else
  getcontext(&context_);
  context_.uc_stack.ss_sp = bottom;
  context_.uc_stack.ss_size = size_;
  makecontext(&context_, enter, 0);
#endif
}

void fiber::enter() {
  entering->arrive();
  entering->body_();
}

void fiber::arrive() {
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(fake_stack_, &leaving->bottom_, &leaving->size_);
}

void fiber::switch_to(fiber& next) {
  used_ = depth_of(__builtin_frame_address(0)) + 1 + switch_bytes;
  leaving = this;
  entering = &next;
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.size_);
  if (has_thread_sanitizer()) __tsan_switch_to_fiber(next.race_state_, without_ordering);
#ifdef __x86_64__
  einloom_switch_stacks(&context_, next.context_);
#else
  swapcontext(&context_, &next.context_);
#endif
  arrive();
}

void fiber::save(image& to) const {
  const char* const top = static_cast<const char*>(bottom_) + size_;
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(top - used_, used_);
  to.registers = context_;
  to.stack.assign(top - used_, top);
}

void fiber::restore(const image& from) {
  used_ = from.stack.size();
  char* const first = static_cast<char*>(const_cast<void*>(bottom_)) + size_ - used_;
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(first, used_);
  context_ = from.registers;
  std::memcpy(first, from.stack.data(), used_);
}

bool has_thread_sanitizer() { return __tsan_switch_to_fiber != nullptr; }
void release_edge(void* edge) {
  if (has_thread_sanitizer()) __tsan_release(edge);
}
void acquire_edge(void* edge) {
  if (has_thread_sanitizer()) __tsan_acquire(edge);
}
unwatched::unwatched() {
  if (has_thread_sanitizer()) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
}
unwatched::~unwatched() {
  if (has_thread_sanitizer()) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}
void print_stack() {
  if (__sanitizer_print_stack_trace != nullptr) __sanitizer_print_stack_trace();
}

}  // namespace einloom::emulator
