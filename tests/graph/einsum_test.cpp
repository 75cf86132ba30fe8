// einsum's parser, builder and choice of order, run at run time and held against plain loops.
#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <einloom/graph/einsum.hpp>
#include <einloom/graph/interpret.hpp>
#include <einloom/graph/verify.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {
namespace {

using extents = checked_vector<index_t>;

/// A call of einsum on float64 operands, whose elements are still to be given.
struct call_of_einsum {
  builder b;
  dense_arguments given;
  checked_vector<id> nodes;
  checked_vector<int> ranks;

  /// The compiler is told the extents along `known`.
  void add_operand(const extents& shape, axis_set known = 0) {
    index_t told[max_rank];
    dense_values x;
    x.type = dtype::f64;
    for (; x.rank < shape.count(); ++x.rank) {
      told[x.rank] = has(known, x.rank) ? shape[x.rank] : dynamic;
      x.region[x.rank] = {0, shape[x.rank] - 1};
    }
    nodes.push_back(b.input(dtype::f64, x.rank, told));
    ranks.push_back(x.rank);
    given.inputs.push_back(x);
  }

  void build(const std::string& text) {
    const subscripts read = read_subscripts(text.c_str(), ranks.data(), static_cast<int>(ranks.size()));
    REQUIRE(read.mistake == misspelling::nothing);
    b.results.push(einsum_builder(b, read, nodes.data(), dtype::f64, names_of_letters<>).build());
  }

  int steps() const {
    return static_cast<int>(std::ranges::count_if(b.nodes, [](const node& n) { return n.is(op::multiply); }));
  }

  index_t multiplications() const {
    const extents values = given.uniform_values(b);
    index_t total = 0;
    for (const node& n : b.nodes) {
      index_t size = n.is(op::multiply) ? 1 : 0;
      for (int k = 0; k < b.tuples[n.shape].size; ++k) size *= values[b.tuples[n.shape][k]];
      total += size;
    }
    return total;
  }
};

/// The sum of products by its definition. Digits stand for the axes of the ellipsis.
std::vector<double> summed_by_loops(const checked_vector<std::string>& terms, const std::string& result,
                                    const checked_vector<dense_values>& inputs, extents& shape) {
  std::map<char, index_t> sizes;
  std::string letters = result;
  for (index_t k = 0; k < terms.count(); ++k) {
    int axis = 0;
    for (const char c : terms[k]) {
      const index_t size = inputs[k].region[axis++].size();
      if (size != 1 || !sizes.contains(c)) sizes[c] = size;
      if (letters.find(c) == std::string::npos) letters += c;
    }
  }
  box all{}, kept{};
  for (int k = 0; k < std::ssize(letters); ++k) all[k] = kept[k] = {0, sizes[letters[std::size_t(k)]] - 1};
  for (const char c : result) shape.push_back(sizes[c]);
  dense_values totals(dtype::f64, static_cast<int>(result.size()), kept);
  for_each_point(all, static_cast<int>(letters.size()), [&](const index_t* point) {
    double product = 1;
    for (index_t k = 0; k < terms.count(); ++k) {
      extents at;
      for (const char c : terms[k]) at.push_back(point[letters.find(c)]);
      product *= inputs[k].broadcast_to(at.data(), inputs[k].rank).real;
    }
    totals.items[totals.position(point)].real += product;
  });
  std::vector<double> values;
  for (const any_scalar& item : totals.items) values.push_back(item.real);
  return values;
}

struct random_einsum : call_of_einsum {
  std::string text, result;
  checked_vector<std::string> terms;

  explicit random_einsum(random_source& random) {
    const std::string letters = std::string("jAizBkm").substr(0, random.between<std::size_t>(2, 7));
    const int hidden = random.pick({0, 0, 0, 1, 2}), static_share = random.pick({0, 0, 2, 4});
    std::map<char, index_t> sizes;
    for (const char c : letters + "01") sizes[c] = random.one_in(40) ? 0 : random.between(1, 4);
    std::string used, dots;
    for (int count = random.between(1, 8); count > 0; --count) {
      std::string term;
      for (int k = random.pick({0, 1, 2, 2, 2, 2, 3, 3}); k > 0; --k)
        term += letters[random.below(letters.size())];
      used += term;
      const std::string own = std::string("01").substr(std::size_t(2 - random.between(0, hidden)));
      dots = std::max(dots, own, [](const auto& x, const auto& y) { return x.size() < y.size(); });
      const std::size_t place = random.below(term.size() + 1);
      text += std::string(term).insert(place, !own.empty() || random.one_in(9) ? "..." : " ") +
              (count > 1 ? "," : "");
      terms.push_back(term.insert(place, own));
      const char stretched = random.one_in(4) ? (letters + "01")[random.below(letters.size() + 2)] : ' ';
      extents shape;
      axis_set known = 0;
      for (const char c : term) {
        known |= random.below(4) < static_share ? only(static_cast<int>(shape.size())) : 0;
        shape.push_back(c == stretched ? 1 : sizes[c]);
      }
      add_operand(shape, known);
    }
    choose_result(random, used, dots);
    for (dense_values& x : given.inputs) {
      x = dense_values(x.type, x.rank, x.region);
      for (any_scalar& item : x.items) item.real = random.between(-3, 3);
    }
    build(text);
  }

  void choose_result(random_source& random, const std::string& used, const std::string& dots) {
    const bool implicit = random.one_in(3);
    for (char c = 'A'; c <= 'z'; ++c) {
      const auto count = std::ranges::count(used, c);
      if (implicit && count == 1) result += c;
      if (!implicit && count != 0 && random.one_in(3)) result.insert(random.below(result.size() + 1), 1, c);
    }
    const std::size_t place = implicit ? 0 : random.below(result.size() + 1);
    if (!implicit) text += "->" + std::string(result).insert(place, dots.empty() ? "" : "...");
    result.insert(place, dots);
  }
};

TEST_CASE("einsum gives the sum that its string defines") {
  int with_choices = 0;
  for_each_seed(1500, [&](std::uint64_t seed) {
    random_source random(seed);
    const random_einsum call(random);
    CAPTURE(seed, call.text);
    REQUIRE_FALSE(verify(call.b));
    const dense_values found = interpret(call.b, call.given)[0];
    extents shape, found_shape;
    std::vector<double> values;
    for (const any_scalar& item : found.items) values.push_back(item.real);
    for (int k = 0; k < found.rank; ++k) found_shape.push_back(found.region[k].size());
    CHECK(values == summed_by_loops(call.terms, call.result, call.given.inputs, shape));
    CHECK(found_shape == shape);
    with_choices += call.steps() >= call.terms.count() ? 1 : 0;
  });
  CHECK(with_choices > 50);
}

TEST_CASE("a malformed string is blamed on its characters") {
  const auto blamed = [](const std::string& text, const std::vector<int>& ranks, misspelling expected) {
    const subscripts read = read_subscripts(text.c_str(), ranks.data(), static_cast<int>(ranks.size()));
    return read.mistake == expected ? text.substr(std::size_t(read.start), std::size_t(read.length))
                                    : "other";
  };
  CHECK(blamed("ij->ik", {2}, misspelling::unknown_in_result) == "k");
  CHECK(blamed("ij->jij", {2}, misspelling::repeated_in_result) == "j");
  CHECK(blamed("i1", {2}, misspelling::bad_character) == "1");
  CHECK(blamed("i..", {2}, misspelling::bad_character) == ".");
  CHECK(blamed("ij-i", {2}, misspelling::bad_character) == "-");
  CHECK(blamed("ij->i,j", {2}, misspelling::bad_character) == ",");
  CHECK(blamed("ij->i->j", {2}, misspelling::bad_character) == "-");
  CHECK(blamed("...i...", {2}, misspelling::second_ellipsis) == "...i...");
  CHECK(blamed("ij,jk", {2, 3}, misspelling::operand_rank) == "jk");
  CHECK(blamed("...ijk", {2}, misspelling::operand_rank) == "...ijk");
  CHECK(blamed("ij,jk", {2}, misspelling::operand_count).empty());
  CHECK(blamed("ij->i", {2, 2}, misspelling::operand_count).empty());
  CHECK(blamed("", {}, misspelling::operand_count).empty());
  CHECK(blamed("...i->i", {2}, misspelling::ellipsis_dropped) == "i");
  CHECK(blamed("abcdefg,hijklm", {7, 6}, misspelling::result_rank).empty());
  CHECK(blamed(",...i->...", {0, 1}, misspelling::nothing).empty());
}

/// Matrix k has `sizes[k]` rows and `sizes[k + 1]` columns.
call_of_einsum chain(const extents& sizes, bool known) {
  call_of_einsum call;
  std::string text;
  for (int k = 0; k + 1 < sizes.count(); ++k) {
    call.add_operand({sizes[k], sizes[k + 1]}, known ? 3 : 0);
    text += std::string(k == 0 ? "" : ",") + letter_of(k) + letter_of(k + 1);
  }
  call.build(text);
  return call;
}

index_t cheapest_chain(const extents& sizes, index_t first, index_t last) {
  index_t least = last - first == 1 ? 0 : index_max;
  for (index_t k = first + 1; k < last; ++k) {
    least = std::min(least, cheapest_chain(sizes, first, k) + cheapest_chain(sizes, k, last) +
                                sizes[first] * sizes[k] * sizes[last]);
  }
  return least;
}

TEST_CASE("a chain takes the fewest multiplications, whenever its extents are known") {
  for_each_seed(100, [](std::uint64_t seed) {
    random_source random(seed);
    const bool known = random.one_in(2);
    const int count = random.between(3, known ? 10 : 5);
    extents sizes;
    while (sizes.count() <= count) sizes.push_back(random.pick({2, 3, 10, 10, 77, 1000}));
    CAPTURE(seed, sizes);
    const call_of_einsum call = chain(sizes, known);
    CHECK(call.multiplications() == cheapest_chain(sizes, 0, count));
    CHECK(call.steps() == (known ? count - 1 : count * (count * count - 1) / 6));
  });
}

TEST_CASE("a long chain still starts from its thin end") {
  for (const int count : {6, 9, 13}) {
    for (const int thin : {0, count}) {
      extents sizes = extents::filled(count + 1, 1000);
      sizes[thin] = 1;
      const call_of_einsum call = chain(sizes, false);
      CAPTURE(count, thin);
      CHECK(call.steps() <= most_compiled_steps);
      CHECK(call.multiplications() == index_t{count - 1} * 1000 * 1000);
    }
  }
  CHECK(chain(extents::filled(41, 5), false).multiplications() == 39 * 125);
}

TEST_CASE("an order that is never worse is the only one built") {
  call_of_einsum batched;
  for (const extents& shape : {extents{9, 8, 8}, {9, 8, 8}, {9, 8, 2}}) batched.add_operand(shape, 6);
  batched.build("bij,bjk,bkl->bil");
  CHECK(batched.steps() == 2);
  CHECK(batched.multiplications() == 9 * 2 * 128);

  call_of_einsum elements;
  elements.add_operand({9, 4, 4, 4}, 14);
  for (int k = 0; k < 3; ++k) elements.add_operand({4, 5}, 3);
  elements.build("eijk,ia,jb,kc->eabc");
  CHECK(elements.steps() == 3);

  call_of_einsum with_vector;
  for (const extents& shape : {extents{30, 40}, {40, 50}, {50}}) with_vector.add_operand(shape);
  with_vector.build("ij,jk,k");
  CHECK(with_vector.steps() == 2);
  CHECK(with_vector.multiplications() == 40 * 50 + 30 * 40);
}

TEST_CASE("a step may have no more than max_rank letters") {
  for (const char* text : {"abcdefg,fghijklm->abcdehijklm", "abcdefg,fghijklm,klm->abcdehij"}) {
    call_of_einsum call;
    const bool three = std::string(text).find(",klm") != std::string::npos;
    call.add_operand(extents::filled(7, 2));
    call.add_operand(extents::filled(8, 2));
    if (three) call.add_operand(extents::filled(3, 2));
    call.build(text);
    CHECK(call.b.faults.empty() == three);
  }
}

}  // namespace
}  // namespace einloom::detail::testing
