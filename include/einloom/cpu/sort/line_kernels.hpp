// The CPU's `line_kernels`. Threads share the lines, and those with a stride are copied a few at a time.
#pragma once

#include <cstddef>

#include <einloom/cpu/opaque.hpp>
#include <einloom/cpu/sort/stable_order.hpp>
#include <einloom/plan/lines.hpp>

namespace einloom::detail {

template <class Target>
struct line_kernels<team_offer<Target>> {
  using offer = team_offer<Target>;
  template <class T>
  using key_for = typename sortable<T>::key;

  template <class T>
  static void sort(offer team, const lines<T>& out, const lines<const T>& in, bool descending,
                   index_t pivot) {
    using key = key_for<T>;
    constexpr bool in_place = sizeof(T) == sizeof(key);
    const index_t n = in.length;
    const sorting::line_keys<T, Target> keys(descending);
    for_each_line(team, out, in, in_place ? 0 : bytes_of<key>(n),
                  [=](T* to, const T* from, void* scratch, index_t) {
                    const sorting::two_runs<T, Target> runs(from, n, descending);
                    if (runs.found()) return runs.write_elements(to);
                    key* const own = static_cast<key*>(in_place ? to : scratch);
                    keys.make_exact(own, from, n);
                    if (pivot < 0) {
                      sorting::quicksort<key, Target>::sort(own, n);
                    } else {
                      sorting::quicksort<key, Target>::select(own, n, &pivot, 1);
                    }
                    keys.restore(to, own, n);
                  });
  }

  template <class T>
  static void order(offer team, const lines<index_t>& out, const lines<const T>& in, bool descending,
                    index_t pivot) {
    const index_t n = in.length, wanted = out.length;
    const bool whole = wanted == n && (pivot < 0 || complex_float<T>);
    const index_t bytes = whole ? 0 : complex_float<T> ? bytes_of<index_t>(n) : bytes_of<key_for<T>>(n);
    for_each_line(team, out, in, bytes, [=](index_t* to, const T* from, void* scratch, index_t) {
      const sorting::stable_order<T, Target> line(from, n, descending);
      if (whole) return line.write_all(to);
      if constexpr (complex_float<T>) {
        line.write_all(static_cast<index_t*>(scratch));
        __builtin_memcpy(to, scratch, static_cast<std::size_t>(wanted) * sizeof(index_t));
      } else if (pivot < 0) {
        line.write_first(to, wanted, static_cast<key_for<T>*>(scratch));
      } else {
        line.write_parted(to, pivot, static_cast<key_for<T>*>(scratch));
      }
    });
  }

  /// The lines of both results are contiguous.
  template <class T>
  static void select(offer team, const lines<T>& at, const lines<T>& after, const lines<const T>& in,
                     const lines<const index_t>& ranks) {
    using key = key_for<T>;
    const index_t n = in.length, count = ranks.length;
    const sorting::line_keys<T, Target> keys(false);
    for_each_line(team, at, in, bytes_of<index_t>(count) + bytes_of<key>(n),
                  [&](T* to, const T* from, void* scratch, index_t line) {
                    auto* const wanted = static_cast<index_t*>(scratch);
                    key* const own = reinterpret_cast<key*>(wanted + count);
                    for (index_t k = 0; k < count; ++k) {
                      wanted[k] = ranks[line][k * ranks.step];
                      if (wanted[k] < 0) fail_with<error>(bad_quantile);
                    }
                    keys.make_exact(own, from, n);
                    if (n == 0) own[0] = 0;
                    sorting::quicksort<key, Target>::select(own, n, wanted, count);
                    for (index_t k = 0; k < count; ++k) {
                      keys.restore(to + k, own + wanted[k], 1);
                      keys.restore(after[line] + k, own + wanted[k] + (wanted[k] + 1 < n ? 1 : 0), 1);
                    }
                  });
  }

  /// Several searches go in step and without branches, so that their loads overlap.
  template <class As, sought Sought, class Out, class T, class Value>
  static void search(offer team, Out* out, const lines<const T>& sorted, const Value* values, index_t count) {
    constexpr index_t at_once = 8;
    const index_t n = sorted.length;
    team.share(divide_up(count, at_once), 32 * at_once, 0, [&](index_t begin, index_t end, std::byte*) {
      const auto element = [data = sorted.data](index_t k)
                               EINLOOM_LAMBDA_INLINE { return sorting::read(data + k).template as<As>(); };
      const auto is_passed = [&](index_t k, const auto& value) EINLOOM_LAMBDA_INLINE {
        return Sought == sought::right ? !precedes(value, element(k)) : precedes(element(k), value);
      };
      for (index_t first = begin * at_once; first < end * at_once; first += at_once) {
        decltype(element(0)) own[at_once];
        index_t place[at_once]{};
        EINLOOM_UNROLL
        for (index_t k = 0; k < at_once; ++k)
          own[k] = sorting::read(values + smaller(first + k, count - 1)).template as<As>();
        for (index_t left = n; left > 0; left /= 2) {
          EINLOOM_UNROLL
          for (index_t k = 0; k < at_once; ++k)
            place[k] += (left - left / 2) & -index_t{is_passed(place[k] + left / 2, own[k])};
        }
        for (index_t k = 0; k < at_once && first + k < count; ++k) {
          if constexpr (Sought == sought::member) {
            out[first + k] = place[k] < n && is_same_number(element(place[k]), own[k]);
          } else {
            out[first + k] = place[k];
          }
        }
      }
    });
  }

 private:
  /// With one to spare.
  template <class T>
  static index_t bytes_of(index_t count) {
    if (count > index_max / 1024) throw std::bad_alloc();
    return round_up((count + 1) * index_t{sizeof(T)}, cache_line);
  }

  /// Copies between `count` lines from `first` on and contiguous ones, `pitch` elements apart. Lines that lie
  /// side by side share the cache lines of each step.
  template <bool Gathers, class T, class Own>
  static void stage(const lines<T>& x, index_t first, index_t count, Own* own, index_t pitch) {
    T* starts[16];
    for (index_t line = 0; line < count; ++line) starts[line] = x[first + line];
    const index_t length = x.length, step = x.step;
    for (index_t k = 0; k < length; ++k) {
      __builtin_prefetch(starts[0] + smaller(k + 16, length - 1) * step);
      for (index_t line = 0; line < count; ++line) {
        T* const place = starts[line] + k * step;
        if constexpr (Gathers) __builtin_memcpy(own + line * pitch + k, place, sizeof(T));
        if constexpr (!Gathers) __builtin_memcpy(place, own + line * pitch + k, sizeof(T));
      }
    }
  }

  /// Calls `work(to, from, scratch, line)` on contiguous lines.
  template <class Out, class T, class Work>
  static void for_each_line(offer team, const lines<Out>& out, const lines<const T>& in,
                            index_t scratch_bytes, const Work& work) {
    // An odd number of cache lines keeps the copies out of each other's sets.
    const index_t in_bytes = in.step == 1 ? 0 : bytes_of<T>(in.length) | cache_line;
    const index_t out_bytes = out.step == 1 ? 0 : bytes_of<Out>(out.length) | cache_line;
    const index_t in_pitch = in_bytes / index_t{sizeof(T)}, out_pitch = out_bytes / index_t{sizeof(Out)};
    const int threads = team.threads_for(in.count, saturating_multiply(16, in.length));
    const index_t most = in_bytes + out_bytes == 0 ? 1 : smaller<index_t>(divide_up(in.count, threads), 16);
    team.share(in.count, saturating_multiply(16, in.length), most * (in_bytes + out_bytes) + scratch_bytes,
               [&](index_t first, index_t end, std::byte* memory) {
                 T* const from = reinterpret_cast<T*>(memory);
                 Out* const to = reinterpret_cast<Out*>(memory + most * in_bytes);
                 for (; first < end; first += most) {
                   const index_t count = smaller(most, end - first);
                   if (in_bytes != 0) stage<true>(in, first, count, from, in_pitch);
                   for (index_t k = 0; k < count; ++k) {
                     work(out_bytes == 0 ? out[first + k] : to + k * out_pitch,
                          in_bytes == 0 ? in[first + k] : from + k * in_pitch,
                          memory + most * (in_bytes + out_bytes), first + k);
                   }
                   if (out_bytes != 0) stage<false>(out, first, count, to, out_pitch);
                 }
               });
  }
};

}  // namespace einloom::detail
