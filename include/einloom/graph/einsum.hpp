// `einsum` on the graph, as contractions of two factors. Where the cheapest order depends on run-time
// extents, every candidate step is built. One that is not chosen sums no terms, and a product that is not
// needed has no elements, so neither costs time or memory.
#pragma once

#include <einloom/graph/contraction.hpp>
#include <einloom/graph/contraction_choice.hpp>

namespace einloom::detail {

/// What errors about each letter start with.
struct letter_names {
  char text[letter_count][20]{};

  constexpr letter_names() {
    for (int label = 0; label < letter_count; ++label) {
      char* to = text[label];
      for (const char c : "einsum, letter '?'") *to++ = c == '?' ? letter_of(label) : c;
    }
  }
};
template <class Names = letter_names>
inline constexpr Names names_of_letters{};

struct labelled_factor {
  id node = 0;
  dims labels;
  dims extents;  ///< its shape, unless it is not needed
};

class einsum_builder {
 public:
  /// `type` is the result's. The operands have its `contraction_dtype`, as has what `build` returns.
  constexpr einsum_builder(builder& b, const subscripts& given, const id* operands, dtype type,
                           const letter_names& names)
      : b_(b), result_(given.result), type_(type) {
    for (ix& extent : extents_) extent = one;
    for (id k = 0; k < given.operands.size(); ++k) {
      factors_.push({operands[k], given.operands[k], b.shape_of(operands[k])});
      for (int axis = 0; axis < factors_[k].labels.size; ++axis) check_axis(k, axis, names);
    }
  }

  constexpr id build() {
    for (id k = 0; k < factors_.size(); ++k) simplify(k);
    while (absorb_a_factor()) {
    }
    if (factors_.size() == 1) return factors_[0].node;
    const network net = described();
    // A step that is not chosen is valid only because it is empty, and its transpose would not be.
    const order_set orders = orders_worth_building(net, b_.open_derivatives != 0);
    for (const contraction_step& step : orders.steps) {
      if (count_bits(step.labels) > max_rank) return refused();
    }
    const list<ix> chosen = choose(b_, orders, extents_);
    // Steps that end side by side write straight to the destination. That needs an extent that may be 0.
    const bool side_by_side = (net.varying & net.result) != 0;
    const id whole = orders.parts.size() - 1;
    list<id> endings;
    for (id k = 0; k < orders.steps.size(); ++k) {
      const id made = orders.steps[k].made;
      const bool ends = side_by_side && made == whole;
      const labelled_factor own = take_step(
          orders.steps[k], made == whole, ends ? chosen[k] : is_needed(b_, orders, made, chosen), chosen[k]);
      if (made == factors_.size()) {
        factors_.push(own);
      } else if (!ends) {
        factors_[made].node = b_.map(op::add, factors_[made].node, own.node);
      }
      if (ends) endings.push(own.node);
    }
    if (endings.size() < 2) return factors_[whole].node;
    const int along = axis_to_empty(factors_[whole].extents, 0, result_.size);
    return concatenate_node(b_, endings.begin(), endings.size(), along, "einsum");
  }

 private:
  /// A run-time extent is taken to be this, where one order must be picked.
  static constexpr double guessed_extent = 1024;

  /// Compares an extent with the earlier ones of its label. Within one operand they do not broadcast.
  constexpr void check_axis(id operand, int axis, const letter_names& names) {
    const labelled_factor& x = factors_[operand];
    const int label = x.labels[axis];
    for (id k = 0; k <= operand; ++k) {
      const int other = place_of(factors_[k].labels, label);
      if (other == none || (k == operand && other == axis)) continue;
      const ix m = factors_[k].extents[other], n = x.extents[axis];
      const ix fits = k == operand ? b_.equal(m, n) : extents_broadcast(b_, m, n);
      if (fits == one) continue;
      b_.checks.push({check_kind::shape, label < letter_count ? names.text[label] : "einsum, ellipsis",
                      k == operand ? "extents %v and %w differ on a diagonal of shape %1"
                                   : "extents %v and %w do not match, in shapes %1 and %2",
                      b_.nodes[factors_[k].node].shape, b_.nodes[x.node].shape, fits, m, n});
    }
    extents_[label] = b_.broadcast(extents_[label], x.extents[axis]);
  }

  static constexpr int place_of(const dims& labels, int label) {
    for (int k = 0; k < labels.size; ++k) {
      if (labels[k] == label) return k;
    }
    return none;
  }

  /// Appends those of `labels` that are `wanted`, each once.
  static constexpr void append(dims& to, const dims& labels, bit_set wanted) {
    for (int k = 0; k < labels.size; ++k) {
      if ((wanted & bit(labels[k])) != 0 && place_of(to, labels[k]) == none) to.push(labels[k]);
    }
  }

  static constexpr placed_factor placed(const labelled_factor& x, const dims& labels) {
    placed_factor factor{x.node, {}};
    for (int k = 0; k < x.labels.size; ++k) factor.places.push(place_of(labels, x.labels[k]));
    return factor;
  }

  /// The labels that are needed beyond two of the factors.
  constexpr bit_set wanted_beyond(id first, id second) const {
    bit_set wanted = set_of(result_);
    for (id k = 0; k < factors_.size(); ++k)
      wanted |= k == first || k == second ? 0 : set_of(factors_[k].labels);
    return wanted;
  }

  /// Counts of truths start again from 1, and so stay finite.
  constexpr id settled(id x) {
    return type_ == dtype::boolean ? b_.cast(b_.cast(x, type_), contraction_dtype(type_)) : x;
  }

  /// Takes a factor's diagonals, and sums over the labels that only it has.
  constexpr void simplify(id k) {
    const labelled_factor x = factors_[k];
    dims kept = factors_.size() == 1 ? result_ : dims{};
    append(kept, x.labels, wanted_beyond(k, k));
    if (kept == x.labels) return;
    dims labels = kept;
    append(labels, x.labels, ~bit_set{0});
    contraction_domain domain = open_domain(labels.size, kept.size, 0);
    const placed_factor view = placed(x, labels);
    widen_domain(b_, domain, view);
    const id total = settled(sum_over_domain(b_, seen_in_domain(b_, view, domain), domain));
    factors_[k] = {total, kept, b_.shape_of(total)};
  }

  /// Multiplies one factor into another that has all its labels. That costs no more than reading the other,
  /// so it needs no choice. Steps that sum come first, and then the smallest.
  constexpr bool absorb_a_factor() {
    const network net = described();
    id small = none, large = none;
    double least = 0;
    for (id j = 0; j < factors_.size(); ++j) {
      for (id i = 0; i < factors_.size(); ++i) {
        if (i == j || (net.factors[i] & ~net.factors[j]) != 0) continue;
        const bool sums = net.private_to(bit(i) | bit(j), net.factors[i]) != 0;
        const double cost = sums ? 0 : 1 + net.size_of(net.factors[j]);
        if (small == none || cost < least) small = i, large = j, least = cost;
      }
    }
    if (small == none) return false;
    dims kept = factors_.size() == 2 ? result_ : dims{};
    append(kept, factors_[large].labels, wanted_beyond(small, large));
    const id first = smaller(small, large), second = larger(small, large);
    factors_[first] = product(factors_[first], factors_[second], kept, one, one);
    list<labelled_factor> rest;
    for (id k = 0; k < factors_.size(); ++k) {
      if (k != second) rest.push(factors_[k]);
    }
    factors_ = rest;
    return true;
  }

  constexpr network described() const {
    network net;
    net.result = set_of(result_);
    bit_set used = 0;
    for (const labelled_factor& x : factors_) {
      net.add(set_of(x.labels));
      used |= set_of(x.labels);
    }
    for (; used != 0; used &= used - 1) {
      const int label = lowest_bit(used);
      const bool known = b_.is_constant(extents_[label]);
      net.extents[label] = known ? static_cast<double>(b_.terms[extents_[label]].value) : guessed_extent;
      net.varying |= known ? 0 : bit(label);
    }
    return net;
  }

  /// The partial products follow the factors in `factors_`, as they do in their `order_set`.
  constexpr labelled_factor take_step(const contraction_step& step, bool is_last, ix needed, ix chosen) {
    const labelled_factor &x = factors_[step.left], &y = factors_[step.right];
    if (step.made < factors_.size())
      return product(x, y, factors_[step.made].labels, needed, chosen, &factors_[step.made].extents);
    dims kept = is_last ? result_ : dims{};
    append(kept, x.labels, set_of(y.labels) & ~step.summed);
    append(kept, x.labels, ~step.summed);
    append(kept, y.labels, ~step.summed);
    return product(x, y, kept, needed, chosen);
  }

  /// An axis from `first` up to `last`. Static extents are spared if there is another.
  constexpr int axis_to_empty(const dims& shape, int first, int last) const {
    for (int k = first; k < last; ++k) {
      if (!b_.is_constant(shape[k])) return k;
    }
    return first;
  }

  /// Gives one of those axes extent 0, unless `truth` holds.
  constexpr axis_set empty_unless(ix truth, dims& shape, int first, int last) {
    if (truth == one || first == last) return 0;
    const int k = axis_to_empty(shape, first, last);
    shape[k] = b_.multiply(shape[k], truth);
    return only(k);
  }

  /// `known` is null, or the result's extents as an earlier step found them.
  constexpr labelled_factor product(const labelled_factor& x, const labelled_factor& y, const dims& kept,
                                    ix needed, ix chosen, const dims* known = nullptr) {
    dims labels = kept;
    append(labels, x.labels, ~bit_set{0});
    append(labels, y.labels, ~bit_set{0});
    const placed_factor left = placed(x, labels), right = placed(y, labels);
    dims shape;
    while (shape.size < labels.size) shape.push(one);
    for (int k = 0; k < x.labels.size; ++k) shape[left.places[k]] = x.extents[k];
    for (int k = 0; k < y.labels.size; ++k)
      shape[right.places[k]] = b_.broadcast(shape[right.places[k]], y.extents[k]);
    for (int k = 0; known != nullptr && k < kept.size; ++k) shape[k] = (*known)[k];
    if (chosen != one && labels.size == kept.size) shape.push(one);

    contraction_domain domain{shape, kept.size};
    empty_unless(needed, domain.shape, 0, kept.size);
    const axis_set emptied = empty_unless(chosen, domain.shape, kept.size, shape.size);
    // Both factors span the emptied axis, as either may be a product that has no elements.
    const auto seen = [&](const labelled_factor& factor, const dims& places) {
      if (places.size == 0) return factor.node;
      dims own = shape_along(domain.shape, emptied), index;
      for (int k = 0; k < places.size; ++k) {
        const ix extent = factor.extents[k], along = b_.axis(places[k]);
        if (extent != one) own[places[k]] = domain.shape[places[k]];
        index.push(extent == one ? zero : extent == shape[places[k]] ? along : b_.stretch(along, extent));
      }
      return b_.reindex(factor.node, own, index);
    };
    const id first = seen(x, left.places), second = seen(y, right.places);
    const id total = sum_over_domain(b_, b_.map(op::multiply, first, second), domain);
    dims extents;
    while (extents.size < kept.size) extents.push(shape[extents.size]);
    return {settled(total), kept, extents};
  }

  constexpr id refused() {
    b_.faults.push(fault::step_too_wide);
    dims shape;
    while (shape.size < result_.size) shape.push(extents_[result_[shape.size]]);
    return b_.expand(b_.constant(contraction_dtype(type_), {}), shape);
  }

  builder& b_;
  dims result_;
  dtype type_;
  ix extents_[label_count]{};
  list<labelled_factor> factors_;
};

}  // namespace einloom::detail
