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
  decltype(item_of(Member)) items[static_cast<std::size_t>(Room)]{};
  id count = 0;

  template <class Value>
  constexpr explicit column(const Value& value) : count((value.*Member).size()) {
    const auto* const from = (value.*Member).begin();
    for (id i = 0; i < count && count <= Room; ++i) items[i] = from[i];
  }
};

/// A copy of every list that has at most `Room` items.
template <class Value, id Room, class = typename Value::lists>
struct snapshot;

template <class Value, id Room, auto... Members>
struct snapshot<Value, Room, members<Members...>> : column<Members, Room>... {
  constexpr explicit snapshot(const Value& value) : column<Members, Room>(value)... {}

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

template <class Step, id Room>
inline constexpr snapshot<decltype(Step::make()), Room> attempt{Step::make()};

/// The result of `Step::make()`. It is made a second time if a list outgrows the guess `Step::room`.
template <class Step>
inline constexpr auto frozen =
    attempt<Step, round_room(attempt<Step, round_room(Step::room)>.room_needed())>.borrow();

template <class Step, auto Member>
inline constexpr column<Member, larger((frozen<Step>.*Member).size(), 1)> tight_column{frozen<Step>};

template <class Step, auto... Members>
constexpr auto borrow_tight(members<Members...>) {
  decltype(Step::make()) value;
  ((value.*Members).borrow(tight_column<Step, Members>.items, tight_column<Step, Members>.count), ...);
  return value;
}

/// `frozen<Step>` with no room to spare, for a value that the program carries at run time.
template <class Step>
inline constexpr auto compact = borrow_tight<Step>(typename decltype(Step::make())::lists{});

}  // namespace einloom::detail
