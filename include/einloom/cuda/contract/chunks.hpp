// A thread's chunks of a factor, on their way through registers: first their reads are all started, and
// later the factor's code runs on them.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/cuda/contract/tables.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A chunk in its tile. If its lanes are terms then its `line` is a row, and the other way about.
struct chunk_place {
  int first, line;
};

template <class Reader, int N, class = std::make_index_sequence<std::size_t{Reader::factor::reads}>>
struct chunk_reads;

/// What each read of a factor gave.
template <class Reader, int N, std::size_t... Read>
struct chunk_reads<Reader, N, std::index_sequence<Read...>>
    : cell<Read, lanes<typename Reader::template access_at<Read>::type, N>>... {
  using values = lanes<typename Reader::factor::type, N>;
  using point = typename Reader::point;

  EINLOOM_DEVICE values evaluate(const Reader& reader) {
    evaluation self{*this, reader.operands.uniforms, {}};
    registers<typename Reader::factor::code, lane_form<N>> file;
    file.start(self);
    file.run(self);
    return self.result;
  }

  /// Straight from global memory. A lane's point is the sum of its row's and the term's.
  EINLOOM_DEVICE void load_at(const Reader& reader, const point* rows, const point& term) {
    (load_one<Read>(reader, rows, term), ...);
  }

 private:
  struct evaluation {
    chunk_reads& reads;
    const raw_scalar* uniforms;
    values result;

    template <class Code>
    EINLOOM_DEVICE lanes<typename Code::type, N> read() const {
      if constexpr (Code::kind == code_kind::uniform) {
        register_type<typename Code::type> value;
        memcpy(static_cast<void*>(&value), uniforms[Code::slot].bytes, sizeof(value));
        return splat<N, typename Code::type>(value);
      } else {
        return register_at<Code::slot>(reads);
      }
    }
    template <class Code, class Values>
    EINLOOM_DEVICE void write(const Values& value) {
      if constexpr (std::is_same_v<Values, values>) {
        result = value;
      } else {
        result = convert<typename Reader::factor::type>(value);
      }
    }
  };

  template <std::size_t One>
  EINLOOM_DEVICE void load_one(const Reader& reader, const point* rows, const point& term) {
    const narrow moved = reader.template distance<One>(term);
    register_at<One>(*this) = {};
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < N; ++l) {
      const narrow position = add_product<narrow>(reader.template position<One>(rows[l]), 1, moved);
      point at = term;
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < Reader::stage::rank; ++k) at.point[k] += rows[l].point[k];
      if (reader.template holds<One>(at))
        register_at<One>(*this).at[l] = load(reader.template data<One>() + position);
    }
  }
};

/// `Count` chunks of `N` lanes.
template <class Tables, int N, int Count>
class fetched_chunks {
  using reader = typename Tables::reader;
  using offsets = lanes<narrow, N>;

 public:
  using values = lanes<typename Tables::factor::type, N>;
  using places = chunk_place[std::size_t{Count}];

  /// `whole` is whether the tile has no chunk that reaches past the end of its rows or terms.
  EINLOOM_DEVICE void start(const Tables& tables, int step, const places& at, bool whole) {
    start_reads(tables, step, at, whole, std::make_index_sequence<std::size_t{Tables::factor::reads}>{});
  }

  /// Terms past the end are 0, whatever the factor's code makes of them.
  template <bool Last>
  EINLOOM_DEVICE values finish(const Tables& tables, int step, int chunk, chunk_place at) {
    values x = chunks_[chunk].evaluate(tables);
    if constexpr (Last) {
      const narrow left = tables.terms_left(step), count = !tables.choice().along_side ? left - at.first
                                                           : at.line < left            ? N
                                                                                       : 0;
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) x.at[l] = l < count ? x.at[l] : values{}.at[0];
    }
    return x;
  }

 private:
  template <std::size_t... Read>
  EINLOOM_DEVICE void start_reads(const Tables& tables, int step, const places& at, bool whole,
                                  std::index_sequence<Read...>) {
    (start_read<Read>(tables, step, at, whole), ...);
  }

  template <std::size_t Read>
  EINLOOM_DEVICE void start_read(const Tables& tables, int step, const places& at, bool whole) {
    using T = typename reader::template access_at<Read>::type;
    const int terms = Tables::first_entry_of(step);
    const int firsts = tables.choice().along_side ? 0 : terms, lines = terms - firsts;
    const narrow* const table = tables.table(Read);
    const auto* const data = tables.template data<Read>();
    if (N > 1 && whole && (tables.choice().vectors >> Read & 1) != 0) {
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < Count; ++c) {
        const narrow position =
            add_product<narrow>(load(table + firsts + at[c].first), 1, load(table + lines + at[c].line));
        register_at<Read>(chunks_[c]) = load_lanes<T, N>(data + position);
      }
      return;
    }
    constexpr bool guarded = Tables::factor::guarded == int{Read};
    [[maybe_unused]] narrow line_masks[std::size_t{Count}];
    if constexpr (guarded) find_masks(tables, step, at, lines, line_masks);
    EINLOOM_DEVICE_UNROLL
    for (int c = 0; c < Count; ++c) {
      const narrow line = load(table + lines + at[c].line);
      const offsets own = load_lanes<narrow, N>(table + firsts + at[c].first);
      [[maybe_unused]] offsets masks;
      if constexpr (guarded) masks = load_lanes<narrow, N>(tables.masks() + firsts + at[c].first);
      lanes<T, N> x{};
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) {
        if constexpr (guarded) {
          if ((masks.at[l] & line_masks[c]) != 0) continue;
        }
        x.at[l] = load(data + add_product<narrow>(line, 1, own.at[l]));
      }
      register_at<Read>(chunks_[c]) = x;
    }
  }

  static EINLOOM_DEVICE void find_masks(const Tables& tables, int step, const places& at, int lines,
                                        narrow* masks) {
    EINLOOM_DEVICE_UNROLL
    for (int c = 0; c < Count; ++c) masks[c] = load(tables.masks() + lines + at[c].line);
    if (!tables.choice().tests_guard) return;
    // Unrolled, it would keep every chunk's point in registers throughout the kernel.
    EINLOOM_DEVICE_LOOP
    for (int turn = 0; turn < Count; ++turn) {
      chunk_place own = at[0];
      EINLOOM_DEVICE_UNROLL
      for (int c = 1; c < Count; ++c)
        own = {c == turn ? at[c].first : own.first, c == turn ? at[c].line : own.line};
      const narrow mask = tables.skipped_terms(own.line, step, own.first, N);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < Count; ++c) masks[c] = c == turn ? mask : masks[c];
    }
  }

  chunk_reads<reader, N> chunks_[std::size_t{Count}]{};
};

}  // namespace einloom::detail::gpu

#endif
