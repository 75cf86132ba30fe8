// A plan as bytes, from which the constant evaluator can make it again.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/graph/frozen.hpp>
#include <einloom/plan/plan.hpp>

namespace einloom::cases {

template <class Item>
inline constexpr bool has_pointer = std::is_pointer_v<Item> || std::is_same_v<Item, detail::check> ||
                                    std::is_same_v<Item, detail::opaque_call>;

/// Calls `visit(list)` for the lists that kernels need. Those with pointers in them are left out.
template <class Plan, class Visit, auto... Members>
constexpr void for_each_stored_list(Plan& p, Visit visit, detail::members<Members...>) {
  const auto visit_plain = [&]<class List>(List& items) {
    using item = std::remove_cvref_t<decltype(items[0])>;
    if constexpr (!has_pointer<item>) visit(items);
  };
  (visit_plain(p.*Members), ...);
}

/// Each list is its size and then its items.
struct plan_reader {
  const char* next;

  template <class T>
  constexpr T read() {
    struct {
      char at[sizeof(T)];
    } bytes{};
    for (char& byte : bytes.at) byte = *next++;
    return __builtin_bit_cast(T, bytes);
  }

  constexpr detail::plan read_plan() {
    detail::plan p;
    const auto fill = [this]<class Item>(detail::list<Item>& items) {
      for (detail::id count = read<detail::id>(); count != 0; --count) items.push(read<Item>());
    };
    for_each_stored_list(p, fill, detail::plan::lists{});
    return p;
  }
};

/// A back end takes it as a `program`. `Source` has `bytes`, and the `room` of the longest list.
template <class Source>
struct stored_program {
  struct step {
    static constexpr detail::id room = Source::room;
    static constexpr detail::plan make() { return plan_reader{Source::bytes}.read_plan(); }
  };
  static constexpr const auto& value = detail::compact<step>;
};

}  // namespace einloom::cases
