// A kernel table for any plan, made at run time. Its bodies interpret their stage's code, and touch just the
// memory that cpu/block.hpp allows a compiled body, in the same order. The rest of the table is the real one.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <thread>
#include <utility>

#include <einloom/cpu/kernels.hpp>
#include <einloom/plan/interpret.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {

template <class T>
T load_bytes(const std::byte* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

/// Lanes beyond a block's end may hold anything, so any byte is taken as a bool.
inline any_scalar load_element(dtype type, const std::byte* from) {
  if (type == dtype::boolean) return {.whole = *from != std::byte{0} ? 1 : 0};
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) { return to_scalar(load_bytes<T>(from)); });
}

inline void store_element(dtype type, std::byte* to, const any_scalar& value) {
  visit_dtype(type, [&]<class T>(std::type_identity<T>) {
    const T item = from_scalar<T>(value);
    std::memcpy(to, &item, sizeof item);
  });
}

/// One fold of a stage, on the state at position `at` of arrays that are `pitch` bytes apart.
struct fold_functions {
  void (*step)(std::byte* states, index_t pitch, index_t at, const any_scalar& x, index_t counted,
               index_t base);
  void (*copy)(std::byte* states, index_t pitch, index_t to, index_t from);
  void (*merge)(std::byte* earlier, const std::byte* later, index_t pitch, index_t at);
  any_scalar (*finish)(const std::byte* states, index_t pitch, index_t at);
};

template <reducer How, class T>
struct scalar_fold {
  using how = reduction<How, T>;
  using state = typename how::state;

  static state load(const std::byte* states, index_t pitch, index_t at) {
    state s;
    const auto load_part = [&]<class Part>(Part& part) {
      part = load_bytes<Part>(states + at * index_t{sizeof part});
      states += pitch;
    };
    how::each(load_part, s);
    return s;
  }

  static void store(const state& s, std::byte* states, index_t pitch, index_t at) {
    const auto store_part = [&](const auto& part) {
      std::memcpy(states + at * index_t{sizeof part}, &part, sizeof part);
      states += pitch;
    };
    how::each(store_part, s);
  }

  static void step(std::byte* states, index_t pitch, index_t at, const any_scalar& value, index_t counted,
                   [[maybe_unused]] index_t base) {
    const T x = from_scalar<T>(value);
    const auto position = static_cast<typename how::position>(counted);
    state s = counted == 0 ? how::open(x, position) : load(states, pitch, at);
    if constexpr (finds_position(How)) s.base = base;
    store(how::step(s, x, position), states, pitch, at);
  }

  static void copy(std::byte* states, index_t pitch, index_t to, index_t from) {
    store(load(states, pitch, from), states, pitch, to);
  }

  static void merge(std::byte* earlier, const std::byte* later, index_t pitch, index_t at) {
    store(how::combine(load(earlier, pitch, at), load(later, pitch, at)), earlier, pitch, at);
  }

  static any_scalar finish(const std::byte* states, index_t pitch, index_t at) {
    return to_scalar(states == nullptr ? how::identity : how::finish(load(states, pitch, at)));
  }

  static constexpr fold_functions functions{step, copy, merge, finish};
};

/// For the reducers and types that random graphs have.
inline fold_functions fold_functions_for(reducer how, dtype type) {
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) -> fold_functions {
    if constexpr (!half_float<T> && !std::is_same_v<T, bool>) {
      if (how == reducer::sum) return scalar_fold<reducer::sum, T>::functions;
      if constexpr (!complex_float<T>) {
        if (how == reducer::prod) return scalar_fold<reducer::prod, T>::functions;
        if (how == reducer::min) return scalar_fold<reducer::min, T>::functions;
        if (how == reducer::max) return scalar_fold<reducer::max, T>::functions;
      }
      if constexpr (!complex_float<T> && sizeof(T) >= 4) {
        if (how == reducer::argmin) return scalar_fold<reducer::argmin, T>::functions;
        if (how == reducer::argmax) return scalar_fold<reducer::argmax, T>::functions;
      }
      if constexpr (std::is_same_v<T, double>) return scalar_fold<reducer::deviation, T>::functions;
    }
    throw error("the test has no such fold");
  });
}

using carry_kernel = void (*)(const carry_line&);

/// The real kernel, or null for a write that is no fold.
inline carry_kernel carry_kernel_for(reducer how, dtype type) {
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) -> carry_kernel {
    if constexpr (!half_float<T> && !std::is_same_v<T, bool>) {
      if (how == reducer::sum) return carry_results<reducer::sum, T, native>;
      if constexpr (!complex_float<T>) {
        if (how == reducer::prod) return carry_results<reducer::prod, T, native>;
        if (how == reducer::min) return carry_results<reducer::min, T, native>;
        if (how == reducer::max) return carry_results<reducer::max, T, native>;
      }
    }
    return nullptr;
  });
}

/// Only one may exist at a time, as a body is a plain function and finds its stage through `current_`.
class interpreted_kernels {
 public:
  /// The most stages, and the most folds, that a plan may have.
  static constexpr int capacity = 96;

  static bool can_run(const plan& p) {
    id folds = 0;
    for (const instruction& i : p.code) folds += i.kind == code_kind::fold ? 1 : 0;
    return p.stages.size() <= capacity && folds <= capacity;
  }

  interpreted_kernels(const plan& p, random_source& random) : p_(p), real_threads_(random.one_in(8)) {
    current_ = this;
    static const auto entries = entry_points(std::make_integer_sequence<id, capacity>{});
    for (id s = 0; s < p.stages.size(); ++s) {
      const stage& own = p.stages[s];
      const entry& bodies = entries[static_cast<std::size_t>(s)];
      stage_kernels kernels{};
      kernels.drive = own.folds() ? drive_fold : own.running == reducer::nothing ? drive_map : drive_scan;
      kernels.along = bodies.along;
      if (takes_margins(p, own)) use_margins(kernels, own);
      if (is_plain_map(own) && own.sweep.jam > 1) kernels.across = bodies.across;
      kernels.lanes = random.pick({4, 8, 16, 32});
      if (own.running != reducer::nothing) kernels.scan = bodies.scan;
      if (own.scatters) use_scatter(kernels, bodies.scatter);
      first_folds_.push_back(folds_.count());
      if (own.folds()) {
        kernels.across = bodies.across;
        kernels.reductions = reductions_.data() + folds_.size();
        kernels.longest_across = random.pick({2, 32, 128});
        kernels.longest_along = kernels.longest_across * kernels.lanes;
      }
      if (const register_shape shape = register_shape_of(p, own); shape.rows != 0) {
        register_kernel& tile = tiles_[static_cast<std::size_t>(s)];
        tile = {shape, bodies.tile, kernels.longest_across, 2 * kernels.longest_across};
        use_register_tile(kernels, tile);
      }
      for (id a = own.read_count; a < own.accesses.count && own.carries(); ++a) {
        const instruction& i = p.writer_of(own, own.accesses.first + a);
        carries_[static_cast<std::size_t>(s)][a - own.read_count] = carry_kernel_for(i.how, i.type);
        kernels.carries = carries_[static_cast<std::size_t>(s)];
      }
      stages_.push_back(kernels);
      for (id k = own.code.first; k < own.code.end(); ++k) {
        const instruction& i = p.code[k];
        if (i.kind != code_kind::fold) continue;
        reductions_[folds_.size()] = entries[folds_.size()].reduction;
        folds_.push_back({fold_functions_for(i.how, i.type), result_dtype(i.how, i.type), kernels.lanes});
      }
    }
    const driver_needs needs = needs_of(p);
    table = make_kernel_table<driver_needs{31, true, true, true, true}, native>(stages_.data());
    table.run_team = start_team;
    table.by_size[2].pick = [](const selection& columns) {
      ++(columns.windows == nullptr ? current_->patterns : current_->shuffles);
      copier<4, native>::pick(columns);
    };
    if (!needs.irregular) table.read_irregular = nullptr;
    // Small caches make tiles, strips and windows of operands that are quick to interpret.
    budget_ =
        random.one_in(2) ? cpu_caches() : cache_budget{random.pick({64, 512}), random.pick({512, 4096})};
    table.caches = [] { return current_->budget_; };
  }
  interpreted_kernels(const interpreted_kernels&) = delete;
  interpreted_kernels& operator=(const interpreted_kernels&) = delete;
  ~interpreted_kernels() { current_ = nullptr; }

  kernel_table table{};
  std::atomic<const char*> breach = nullptr;  ///< of the contract, by the driver
  /// Counts of blocks with margins and of jammed ones, and of patterns of 4-byte elements and of shuffled
  /// ones.
  std::atomic<int> margins = 0, jams = 0, patterns = 0, shuffles = 0;
  std::atomic<int> direct_scatters = 0, scatters_to_totals = 0;  ///< blocks

 private:
  struct entry {
    void (*along)(block&);
    void (*across)(block&);
    void (*scan)(std::byte*, index_t, index_t, index_t, index_t);
    reduction_kernels reduction;
    void (*tile)(const register_block&);
    scatter_kernels scatter;
  };

  struct fold {
    fold_functions functions;
    dtype result;
    index_t lanes;
  };

  template <id... K>
  static std::array<entry, sizeof...(K)> entry_points(std::integer_sequence<id, K...>) {
    return {entry{along_entry<K>,
                  across_entry<K>,
                  scan_entry<K>,
                  {merge_entry<K>, finish_entry<K>},
                  tile_entry<K>,
                  {scatter_entry<K, false>, scatter_entry<K, true>, clear_totals, deliver_entry<K>,
                   sizeof(any_scalar)}}...};
  }
  template <id K, bool Totals>
  static void scatter_entry(const scatter_block& work) {
    current_->scatter(K, work, Totals);
  }
  template <id K>
  static void deliver_entry(const std::byte* totals, index_t parts, index_t part_size, index_t count,
                            std::byte* to, index_t to_step) {
    current_->deliver(K, reinterpret_cast<const any_scalar*>(totals), parts, part_size, count, to, to_step);
  }
  static void clear_totals(std::byte* totals, index_t count) {
    std::fill_n(reinterpret_cast<any_scalar*>(totals), count, any_scalar{});
  }
  template <id K>
  static void tile_entry(const register_block& work) {
    current_->run_tile_body(K, work);
  }
  template <id K>
  static void along_entry(block& work) {
    current_->run_body(K, work, false);
  }
  template <id K>
  static void across_entry(block& work) {
    current_->run_body(K, work, true);
  }
  template <id K>
  static void scan_entry(std::byte* data, index_t length, index_t step, index_t count, index_t line_step) {
    current_->scan(K, data, length, step, count, line_step);
  }
  template <id K>
  static void merge_entry(std::byte* earlier, const std::byte* later, index_t pitch, index_t count) {
    current_->merge(K, earlier, later, pitch, count);
  }
  template <id K>
  static void finish_entry(const std::byte* states, index_t pitch, index_t count, bool across,
                           std::byte* to) {
    current_->finish(K, states, pitch, count, across, to);
  }

  /// Mostly the shares run in turn, the last first, which exposes a dependence between them every time.
  static void start_team(int threads, team_task task, void* context) {
    std::vector<std::thread> others;
    for (int thread = threads - 1; thread > 0; --thread) {
      if (current_->real_threads_) {
        others.emplace_back(task, context, thread, threads);
      } else {
        task(context, thread, threads);
      }
    }
    task(context, 0, threads);
    for (std::thread& other : others) other.join();
  }

  void check_contract(const stage& own, const block& work, index_t lanes, bool jammed) {
    jams += jammed ? 1 : 0;
    if (work.rows < (jammed ? own.sweep.jam : 1) || work.columns < 1) breach = "a block is too small";
    for (id a = 0; a < own.accesses.count; ++a) {
      const lane_operand& operand = work.operands[a];
      if (operand.mask != -1 && (operand.mask != 0 || !p_.accesses[own.accesses.first + a].repeats))
        breach = "an access that does not repeat has a mask";
      if (!work.streams || a < own.read_count) continue;
      const auto lane_of = [&](id slot, index_t row) {
        const auto size = static_cast<std::uintptr_t>(size_of(p_.accesses[own.accesses.first + slot].type));
        const auto address =
            reinterpret_cast<std::uintptr_t>(work.operands[slot].data + row * work.operands[slot].row);
        if (address % size != 0) breach = "a streaming store is not aligned";
        return address / size % static_cast<std::uintptr_t>(lanes);
      };
      for (index_t row = 0; row < work.rows; ++row) {
        if (lane_of(a, row) != lane_of(own.read_count, jammed ? 0 : row) || work.columns < lanes)
          breach = "streaming stores are not aligned alike";
      }
    }
  }

  /// Runs the code on one whole vector. Lane l of instruction k is left in `registers[l * code.count + k]`.
  void run_vector(const stage& own, const block& work, index_t row, index_t column, index_t lanes,
                  any_scalar* registers) const {
    const instruction* const code = &p_.code[own.code.first];
    for (id k = 0; k < own.code.count; ++k) {
      const instruction& i = code[k];
      for (index_t lane = 0; lane < lanes; ++lane) {
        any_scalar* const file = registers + lane * own.code.count;
        if (i.kind == code_kind::apply) file[k] = interpret_apply(p_, code, i, file);
        if (i.kind == code_kind::uniform) file[k] = work.uniforms[i.slot];
        if (i.kind != code_kind::load && i.kind != code_kind::store) continue;
        const lane_operand& operand = work.operands[i.slot];
        std::byte* const at =
            operand.data + row * operand.row + ((column & operand.mask) + lane) * size_of(i.type);
        if (i.kind == code_kind::load) file[k] = load_element(i.type, at);
        if (i.kind == code_kind::store) store_element(i.type, at, file[i.arguments[0]]);
      }
    }
  }

  void run_parts(id s, const block& work, bool across) {
    if (!takes_margins(p_, p_.stages[s]) || (across && p_.stages[s].folds()) ||
        (work.left | work.right) % stages_[s].lanes != 0 || work.columns < stages_[s].lanes)
      breach = "a block cannot have these margins";
    ++margins;
    block part = work;
    part.left = part.right = 0;
    index_t counted = 0;
    for (const index_t columns : {work.columns, work.left, work.right}) {
      part.columns = columns;
      if (columns != 0) run_body(s, part, across, counted);
      counted += columns;
      part.operands += p_.stages[s].accesses.count;
    }
  }

  EINLOOM_NOINLINE void run_body(id s, const block& work, bool across, index_t counted = 0) {
    const stage& own = p_.stages[s];
    const index_t lanes = stages_[s].lanes;
    if (work.left != 0 || work.right != 0) return run_parts(s, work, across);
    check_contract(own, work, lanes, across && own.kind == body::map);
    auto registers = checked_vector<any_scalar>::filled(lanes * own.code.count);
    for (index_t row = 0; row < work.rows; ++row) {
      for (index_t column = 0; column < work.columns; column += lanes) {
        const index_t start = smaller(column, larger<index_t>(work.columns - lanes, 0));
        run_vector(own, work, row, start, lanes, registers.data());
        for (id k = 0, f = 0; k < own.code.count; ++k) {
          const instruction& i = p_.code[own.code.first + k];
          if (i.kind != code_kind::fold) continue;
          const fold_functions& how = folds_[first_folds_[s] + f].functions;
          std::byte* const states = work.states + f++ * max_state_size * work.pitch;
          for (index_t lane = 0; lane < lanes; ++lane) {
            const any_scalar& x = registers[lane * own.code.count + i.arguments[0]];
            const index_t at = start + lane;
            if (across) how.step(states, work.pitch, column + lane, x, row, work.position);
            if (!across && at >= column && at < work.columns)
              how.step(states, work.pitch, row, x, counted + at, work.position);
          }
          // A margin goes on from the states of all the rows.
          for (index_t lane = 1; !across && counted == 0 && lane < lanes; ++lane)
            how.copy(states, work.pitch, row + lane, row);
        }
      }
    }
  }

  /// Runs the code on one element of a block in register tiles.
  void run_element(id s, const register_block& work, index_t row, index_t column, index_t depth,
                   any_scalar* file) const {
    const register_shape& shape = stages_[s].tile->shape;
    const instruction* const code = &p_.code[p_.stages[s].code.first];
    for (id k = 0; k < p_.stages[s].code.count; ++k) {
      const instruction& i = code[k];
      if (i.kind == code_kind::apply) file[k] = interpret_apply(p_, code, i, file);
      if (i.kind == code_kind::uniform) file[k] = work.uniforms[i.slot];
      if (i.kind != code_kind::load) continue;
      const register_operand& from = work.operands[i.slot];
      const auto read = static_cast<std::size_t>(i.slot);
      file[k] = load_element(i.type, from.data + depth * from.depth +
                                         (shape.varies_along_rows(read) ? row * from.row : 0) +
                                         (shape.varies_along_columns(read) ? column * size_of(i.type) : 0));
    }
  }

  EINLOOM_NOINLINE void run_tile_body(id s, const register_block& work) {
    const stage& own = p_.stages[s];
    const register_shape& shape = stages_[s].tile->shape;
    const index_t lanes = stages_[s].lanes, last = larger<index_t>(work.columns - lanes, 0);
    if (work.rows < 1 || work.columns < 1 || work.depth < 1) breach = "a block is empty";
    auto file = checked_vector<any_scalar>::filled(own.code.count);
    const auto each_fold = [&](auto visit) {
      for (id f = 0, k = own.code.count - (own.accesses.count - own.read_count); k < own.code.count; ++f, ++k)
        visit(folds_[first_folds_[s] + f].functions, work.states + f * max_state_size * work.pitch,
              file[p_.code[own.code.first + k].arguments[0]]);
    };
    const index_t columns =
        shape.folds_columns ? larger(work.columns, lanes) : round_up(work.columns, lanes * shape.vectors);
    for (index_t row = 0; row < round_up(work.rows, shape.rows); ++row) {
      for (index_t column = 0; column < columns; ++column) {
        const index_t read =
            shape.folds_columns ? column : smaller(column / lanes * lanes, last) + column % lanes;
        for (index_t depth = 0; depth < work.depth; ++depth) {
          run_element(s, work, smaller(row, work.rows - 1), read, depth, file.data());
          each_fold([&](const fold_functions& how, std::byte* states, const any_scalar& x) {
            if (!shape.folds_columns)
              how.step(states, work.pitch, row * work.row_states + column, x, depth, work.position);
            if (shape.folds_columns && column < work.columns)
              how.step(states, work.pitch, row, x, column, work.position);
          });
        }
      }
      each_fold([&](const fold_functions& how, std::byte* states, const any_scalar&) {
        for (index_t lane = 1; shape.folds_columns && lane < lanes; ++lane)
          how.copy(states, work.pitch, row + lane, row);
      });
    }
  }

  EINLOOM_NOINLINE void merge(id f, std::byte* earlier, const std::byte* later, index_t pitch,
                              index_t count) const {
    for (index_t at = 0; at < round_up(count, folds_[f].lanes); ++at)
      folds_[f].functions.merge(earlier, later, pitch, at);
  }

  EINLOOM_NOINLINE void finish(id f, const std::byte* states, index_t pitch, index_t count, bool across,
                               std::byte* to) const {
    const fold& own = folds_[f];
    for (index_t column = 0; column < count; column += own.lanes) {
      const index_t start = smaller(column, larger<index_t>(count - own.lanes, 0));
      for (index_t lane = 0; lane < own.lanes; ++lane) {
        store_element(own.result, to + (start + lane) * size_of(own.result),
                      own.functions.finish(states, pitch, (across ? column : start) + lane));
      }
    }
  }

  EINLOOM_NOINLINE void scan(id s, std::byte* data, index_t length, index_t step, index_t count,
                             index_t line_step) const {
    const dtype type = p_.accesses[p_.stages[s].accesses.end() - 1].type;
    auto items = checked_vector<any_scalar>::filled(length);
    for (index_t line = 0; line < count; ++line) {
      for (index_t k = 0; k < length; ++k) items[k] = load_element(type, data + line * line_step + k * step);
      scan_in_order(p_.stages[s].running, type, items.data(), length, 1);
      for (index_t k = 0; k < length; ++k) store_element(type, data + line * line_step + k * step, items[k]);
    }
  }

  /// Private totals are `any_scalar`s.
  EINLOOM_NOINLINE void scatter(id s, const scatter_block& work, bool to_totals) {
    const access& write = p_.accesses[p_.stages[s].accesses.end() - 1];
    const dtype index_type = p_.accesses[p_.stages[s].accesses.first + write.lookups[0]].type;
    ++(to_totals ? scatters_to_totals : direct_scatters);
    for (index_t row = 0; row < work.rows; ++row) {
      for (index_t column = 0; column < work.columns; ++column) {
        const auto item = [&](const lane_operand& from, dtype type) {
          return load_element(type, from.data + row * from.row + (column & from.mask) * size_of(type));
        };
        const index_t index =
            looked_up_coordinate(item(work.indices, index_type), index_type, 0, work.extent);
        const index_t at = row * work.to_row + column * work.to_column + index * work.to_index;
        if (to_totals) {
          any_scalar& total = reinterpret_cast<any_scalar*>(work.to)[at];
          total = apply_dynamic(op::add, write.type, total, item(work.terms, write.type));
        } else {
          add_to(write.type, work.to + at * size_of(write.type), item(work.terms, write.type));
        }
      }
    }
  }

  EINLOOM_NOINLINE void deliver(id s, const any_scalar* totals, index_t parts, index_t part_size,
                                index_t count, std::byte* to, index_t to_step) const {
    const dtype type = p_.accesses[p_.stages[s].accesses.end() - 1].type;
    for (index_t k = 0; k < count * parts; ++k)
      add_to(type, to + k / parts * to_step * size_of(type), totals[k % parts * part_size + k / parts]);
  }

  static void add_to(dtype type, std::byte* total, const any_scalar& term) {
    store_element(type, total, apply_dynamic(op::add, type, load_element(type, total), term));
  }

  static inline interpreted_kernels* current_ = nullptr;

  std::array<carry_kernel[max_writes], capacity> carries_{};
  const plan& p_;
  bool real_threads_;
  cache_budget budget_{};
  checked_vector<stage_kernels> stages_;
  checked_vector<index_t> first_folds_;
  checked_vector<fold> folds_;
  std::array<reduction_kernels, capacity> reductions_{};
  std::array<register_kernel, capacity> tiles_{};
};

}  // namespace einloom::detail::testing
