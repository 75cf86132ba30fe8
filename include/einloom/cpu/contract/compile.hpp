// Compiles a contract stage: the kernels for its type, and each factor's code as a map of its own.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/cpu/contract/copy.hpp>
#include <einloom/cpu/contract/drive.hpp>
#include <einloom/cpu/contract/elements.hpp>
#include <einloom/cpu/contract/planner.hpp>
#include <einloom/cpu/map_body.hpp>

namespace einloom::detail::contracting {

/// The instructions that one factor needs, and then a store. Its reads are numbered from 0.
template <std::size_t Room>
struct factor_words {
  word at[Room]{};
  std::size_t size = 0;
  int read_count = 0;
  id reads[Room]{};
  dtype types[Room]{};

  constexpr factor_words(const word* words, int factor) {
    const id root = decode(words[Room - 2]).arguments[factor];
    bool needed[Room]{};
    id renamed[Room]{};
    needed[root] = true;
    for (id k = root; k >= 0; --k) {
      const instruction own = decode(words[k]);
      for (int a = 0; needed[k] && a < own.arity; ++a) needed[own.arguments[a]] = true;
    }
    for (id k = 0; k <= root; ++k) {
      if (!needed[k]) continue;
      instruction own = decode(words[k]);
      for (int a = 0; a < own.arity; ++a) own.arguments[a] = renamed[own.arguments[a]];
      if (own.kind == code_kind::load) {
        reads[read_count] = std::exchange(own.slot, read_count);
        types[read_count++] = own.type;
        own.how = reducer::nothing;
      }
      renamed[k] = static_cast<id>(size);
      at[size++] = encode(own, sameness::unknown);
    }
    instruction store{code_kind::store, decode(words[root]).type, read_count};
    store.arity = 1;
    store.arguments[0] = renamed[root];
    at[size++] = encode(store, sameness::unknown);
  }

  constexpr bool is_packable() const { return read_count >= 1 && read_count <= most_factor_reads; }
};

template <class Code, int Factor>
inline constexpr factor_words<Code::size> words_of(Code::words, Factor);

template <int Factor, class Customs, word... Words, std::size_t... K>
code<Customs, words_of<code<Customs, Words...>, Factor>.at[K]...> spell_factor(code<Customs, Words...>,
                                                                               std::index_sequence<K...>);

template <class Code, int Factor, class Target, int... Read>
constexpr factor_kernel compile_factor(std::integer_sequence<int, Read...>) {
  factor_kernel kernel{nullptr,
                       0,
                       0,
                       sizeof...(Read),
                       {words_of<Code, Factor>.reads[Read]...},
                       {&table_copier<size_of(words_of<Code, Factor>.types[Read]), Target>::copy...}};
  if constexpr (words_of<Code, Factor>.size > 2) {
    using own =
        decltype(spell_factor<Factor>(Code{}, std::make_index_sequence<words_of<Code, Factor>.size>{}));
    kernel.work = map_body<own, Target>;
    kernel.lanes = form_for<own, Target>::lanes;
    kernel.cost = summary_of<own>.cost;
  }
  return kernel;
}

/// Signed integers wrap as unsigned ones do, and share their kernels.
template <dtype Type>
using arithmetic_for = type_of<kind_of(Type) == kind::integer ? integer_dtype(size_of(Type), false) : Type>;

template <class Code, class Target, dtype Type = decode(Code::words[Code::size - 1]).type>
inline constexpr product_kernels product_kernels_of{
    &element_kernels_of<sum_pack<arithmetic_for<Type>, Target>>,
    {compile_factor<Code, 0, Target>(std::make_integer_sequence<int, words_of<Code, 0>.read_count>{}),
     compile_factor<Code, 1, Target>(std::make_integer_sequence<int, words_of<Code, 1>.read_count>{})},
    &table_copier<size_of(Type), Target>::copy};

/// The stage keeps its ordinary bodies, for shapes in which a fold is best and for a nest that is ragged.
template <class Code, class Target>
constexpr void use_product([[maybe_unused]] stage_kernels& kernels) {
  if constexpr (words_of<Code, 0>.is_packable() && words_of<Code, 1>.is_packable()) {
    kernels.drive = drive_product;
    kernels.product = &product_kernels_of<Code, Target>;
    kernels.plan_product = plan_product;
  }
}

}  // namespace einloom::detail::contracting
