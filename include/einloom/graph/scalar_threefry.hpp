// Threefry-2x32 with 20 rounds (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011).
#pragma once

#include <cstdint>

#include <einloom/core/config.hpp>

namespace einloom::detail::scalar {

/// `Word` is a 32-bit unsigned integer, or a register of them.
template <class Word>
struct word_pair {
  Word high, low;
};

template <int... Turns, class Word>
EINLOOM_HD EINLOOM_INLINE constexpr void mix_words(word_pair<Word>& x) {
  ((x.high += x.low, x.low = (x.low << Turns | x.low >> (32 - Turns)) ^ x.high), ...);
}

template <class Word>
EINLOOM_HD EINLOOM_INLINE constexpr void add_words(word_pair<Word>& x, const Word& high, const Word& low) {
  x.high += high;
  x.low += low;
}

/// Enciphers `x`.
template <class Word>
EINLOOM_HD EINLOOM_INLINE constexpr void threefry(const word_pair<Word>& key, word_pair<Word>& x) {
  const Word parity = key.high ^ key.low ^ 0x1bd11bdaU;
  add_words(x, key.high, key.low);
  mix_words<13, 15, 26, 6>(x);
  add_words(x, key.low, parity + 1U);
  mix_words<17, 29, 16, 24>(x);
  add_words(x, parity, key.high + 2U);
  mix_words<13, 15, 26, 6>(x);
  add_words(x, key.high, key.low + 3U);
  mix_words<17, 29, 16, 24>(x);
  add_words(x, key.low, parity + 4U);
  mix_words<13, 15, 26, 6>(x);
  add_words(x, parity, key.high + 5U);
}

/// The first word of each pair is the upper half.
template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr T threefry_form(T key, T counter) {
  using word = std::uint32_t;
  word_pair<word> x{static_cast<word>(counter >> 32), static_cast<word>(counter)};
  threefry<word>({static_cast<word>(key >> 32), static_cast<word>(key)}, x);
  return T{x.high} << 32 | x.low;
}

}  // namespace einloom::detail::scalar
