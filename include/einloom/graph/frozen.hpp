// Carries a value made of lists out of one constant evaluation, whose heap ends with it, into static
// storage. Each step of the compiler is frozen by itself, and so has the evaluator's limits to itself.
#pragma once

#include <einloom/graph/list.hpp>

namespace einloom::detail {

/// A type that can be frozen names its lists: `using lists = members<&T::a, &T::b>`.
template <auto... Members>
struct members {};

template <class Owner, class Item>
Item item_of(list<Item> Owner::*);

template <auto Member, id Room>
struct column {
  decltype(item_of(Member)) items[static_cast<std::size_t>(Room)];
  id count;
};

template <auto Member, id Room, class Value>
constexpr column<Member, Room> column_of(const Value& value) {
  column<Member, Room> copy{};
  copy.count = (value.*Member).size();
  const auto* const from = (value.*Member).begin();
  for (id i = 0; i < copy.count && copy.count <= Room; ++i) copy.items[i] = from[i];
  return copy;
}

/// A copy of every list that has at most `Room` items.
template <class Value, id Room, class = typename Value::lists>
struct snapshot;

template <class Value, id Room, auto... Members>
struct snapshot<Value, Room, members<Members...>> : column<Members, Room>... {
  static constexpr snapshot of(const Value& value) { return {column_of<Members, Room>(value)...}; }

  constexpr id room_needed() const {
    id most = Room;
    ((most = larger(most, column<Members, Room>::count)), ...);
    return most;
  }
  constexpr Value borrow() const {
    Value value;
    ((value.*Members).borrow(column<Members, Room>::items, column<Members, Room>::count), ...);
    return value;
  }
};

/// Few distinct sizes mean few instantiations.
constexpr id round_room(id items) {
  id room = 64;
  while (room < items) room *= 2;
  return room;
}

// nvcc 13 crashes on a value with a destructor in a variable template's initialiser, so below such values
// stay inside functions and classes.

template <class Step, id Room>
constexpr auto take_snapshot() {
  return snapshot<decltype(Step::make()), Room>::of(Step::make());
}

template <class Step, id Room>
inline constexpr auto attempt = take_snapshot<Step, Room>();

template <class Step>
inline constexpr id room_for = round_room(attempt<Step, round_room(Step::room)>.room_needed());

template <class Step>
struct frozen_value {
  static constexpr auto value = attempt<Step, room_for<Step>>.borrow();
};

/// The result of `Step::make()`. It is made a second time if a list outgrows the guess `Step::room`.
template <class Step>
inline constexpr const auto& frozen = frozen_value<Step>::value;

template <class Step, auto Member>
inline constexpr auto tight_column =
    column_of<Member, larger((frozen<Step>.*Member).size(), 1)>(frozen<Step>);

template <class Step, auto... Members>
constexpr auto borrow_tight(members<Members...>) {
  decltype(Step::make()) value;
  ((value.*Members).borrow(tight_column<Step, Members>.items, tight_column<Step, Members>.count), ...);
  return value;
}

template <class Step>
struct compact_value {
  static constexpr auto value = borrow_tight<Step>(typename decltype(Step::make())::lists{});
};

/// `frozen<Step>` with no room to spare, for a value that the program carries at run time.
template <class Step>
inline constexpr const auto& compact = compact_value<Step>::value;

}  // namespace einloom::detail
