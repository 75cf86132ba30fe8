// Finds the orders in which a product of many factors is worth contracting, two at a time. Static extents
// leave one order. Otherwise several may be left, with the steps that they share, to choose among at run
// time.
#pragma once

#include <einloom/graph/subscripts.hpp>

namespace einloom::detail {

/// A product, as far as its order depends on it. No label is in one factor alone, unless the result has it.
struct network {
  list<bit_set> factors;  ///< the labels of each
  bit_set result = 0;
  bit_set varying = 0;             ///< the labels whose extents are known only at run time
  double extents[label_count]{};   ///< for those, a guess
  bit_set holders[label_count]{};  ///< the factors that have each label

  constexpr void add(bit_set labels) {
    const bit_set own = bit(factors.push(labels));
    for (; labels != 0; labels &= labels - 1) holders[lowest_bit(labels)] |= own;
  }

  /// Those of `labels` that nothing outside the factors `members` has.
  constexpr bit_set private_to(bit_set members, bit_set labels) const {
    bit_set found = 0;
    for (labels &= ~result; labels != 0; labels &= labels - 1) {
      if ((holders[lowest_bit(labels)] & ~members) == 0) found |= bit(lowest_bit(labels));
    }
    return found;
  }

  constexpr double size_of(bit_set labels) const {
    double size = 1;
    for (; labels != 0; labels &= labels - 1) size *= extents[lowest_bit(labels)];
    return size;
  }
};

/// The product of some of the factors, summed over all that the rest do not need.
struct partial_product {
  bit_set members = 0, labels = 0;

  constexpr unsigned hash() const { return static_cast<unsigned>(members ^ members >> 32); }
  constexpr bool operator==(const partial_product& other) const { return members == other.members; }
};

/// One way to make a partial product from two others.
struct contraction_step {
  id left = 0, right = 0, made = 0;
  bit_set labels = 0, summed = 0;

  constexpr unsigned hash() const { return static_cast<unsigned>(smaller(left, right) + 521 * made); }
  constexpr bool operator==(const contraction_step& other) const {
    return made == other.made && (left == other.left || left == other.right);
  }
};

/// Some orders, with what they share held once.
class order_set {
 public:
  list<partial_product> parts;  ///< the factors come first
  list<contraction_step> steps;

  constexpr explicit order_set(const network& net) : net_(&net) {
    for (id k = 0; k < net.factors.size(); ++k) part_index_.intern(parts, {bit(k), net.factors[k]});
  }

  constexpr int factor_count() const { return net_->factors.size(); }

  /// The product of all the factors, or `none`.
  constexpr id whole() const {
    for (id k = 0; k < parts.size(); ++k) {
      if (count_bits(parts[k].members) == factor_count()) return k;
    }
    return none;
  }

  constexpr bit_set summed(id left, id right) const {
    return net_->private_to(parts[left].members | parts[right].members,
                            parts[left].labels & parts[right].labels);
  }

  /// Adds a step, unless it is there, and returns what it makes.
  constexpr id join(id left, id right) {
    if (lowest_bit(parts[right].members) < lowest_bit(parts[left].members)) return join(right, left);
    const bit_set labels = parts[left].labels | parts[right].labels, lost = summed(left, right);
    const id made = part_index_.intern(parts, {parts[left].members | parts[right].members, labels & ~lost});
    step_index_.intern(steps, {left, right, made, labels, lost});
    return made;
  }

  /// The steps that the whole needs, of those that `allowed` accepts, with each after all that it reads.
  template <class Allowed>
  constexpr order_set pruned(Allowed allowed) const {
    list<bool> needed(parts.size(), false);
    list<id> kept;
    needed[whole()] = true;
    for (int size = factor_count(); size > 1; --size) {
      for (id k = steps.size() - 1; k >= 0; --k) {
        const contraction_step& step = steps[k];
        if (!needed[step.made] || count_bits(parts[step.made].members) != size || !allowed(k)) continue;
        needed[step.left] = needed[step.right] = true;
        kept.push(k);
      }
    }
    order_set result(*net_);
    list<id> moved(parts.size());
    for (id k = 0; k < factor_count(); ++k) moved[k] = k;
    for (id k = kept.size() - 1; k >= 0; --k) {
      const contraction_step& step = steps[kept[k]];
      moved[step.made] = result.join(moved[step.left], moved[step.right]);
    }
    return result;
  }
  constexpr order_set pruned() const {
    return pruned([](id) { return true; });
  }

  /// The fewest multiplications for the extents of `sized`, and the step that makes each part then. The set
  /// must have been pruned.
  constexpr double least_cost(const network& sized, list<id>& best) const {
    list<double> costs(parts.size(), 0);
    best = list<id>(parts.size(), none);
    for (id k = 0; k < steps.size(); ++k) {
      const contraction_step& step = steps[k];
      const double own = count_bits(step.labels) > max_rank ? 1e280 : sized.size_of(step.labels);
      const double cost = own + costs[step.left] + costs[step.right];
      if (best[step.made] != none && cost >= costs[step.made]) continue;
      costs[step.made] = cost;
      best[step.made] = k;
    }
    return costs[parts.size() - 1];
  }

 private:
  const network* net_;
  list_index part_index_, step_index_;
};

/// The most steps that are compared while compiling, and the most that are compiled to choose among later.
inline constexpr int most_searched_steps = 320, most_compiled_steps = 24;

/// Takes the cheapest step each time, and one that sums if there is any.
constexpr order_set greedy_order(const network& net) {
  order_set order(net);
  list<id> open(net.factors.size());
  for (id k = 0; k < open.size(); ++k) open[k] = k;
  for (id count = open.size(); count > 1; --count) {
    id left = 0, right = 0;
    double least = 0;
    bool sums = false;
    for (id j = 1; j < count; ++j) {
      for (id i = 0; i < j; ++i) {
        const bit_set first = order.parts[open[i]].labels, second = order.parts[open[j]].labels;
        const bool own_sums = (first & second) != 0 && order.summed(open[i], open[j]) != 0;
        if (sums && !own_sums) continue;
        const double cost = net.size_of(first | second);
        if (right != 0 && sums == own_sums && cost >= least) continue;
        left = i, right = j, least = cost, sums = own_sums;
      }
    }
    open[left] = order.join(open[left], open[right]);
    for (id k = right; k + 1 < count; ++k) open[k] = open[k + 1];
  }
  return order;
}

/// Adds every step that sums, or with `any` every step at all. It gives up at more than `limit`.
constexpr bool add_every_step(order_set& orders, bool any, int limit) {
  for (id j = 1; j < orders.parts.size(); ++j) {
    for (id i = 0; i < j; ++i) {
      if ((orders.parts[i].members & orders.parts[j].members) != 0) continue;
      if (any || orders.summed(i, j) != 0) orders.join(i, j);
    }
    if (orders.steps.size() > limit) return false;
  }
  return true;
}

/// Adds the order that starts at factor `first`, and takes in the nearest factor that it can sum with, one
/// after another. From either end of a chain, these are left to right and right to left.
constexpr void add_sweep(order_set& orders, id first) {
  const int count = orders.factor_count();
  for (id grown = first, distance = 1; distance < 2 * count; ++distance) {
    const id next = distance % 2 == 0 ? first - distance / 2 : first + (distance + 1) / 2;
    if (next < 0 || next >= count || (orders.parts[grown].members & bit(next)) != 0) continue;
    if (orders.summed(grown, next) == 0) continue;
    grown = orders.join(grown, next);
    distance = 0;
  }
}

/// `known` and all other orders, if those have at most `limit` steps; or else with the sweeps that fit.
constexpr order_set with_other_orders(const order_set& known, bool any_step, int limit) {
  order_set all = known;
  if (add_every_step(all, any_step, 2 * limit)) {
    all = all.pruned();
    if (all.steps.size() <= limit) return all;
  }
  all = known;
  const int count = known.factor_count();
  for (id k = 0; k < count; ++k) {
    order_set more = all;
    add_sweep(more, k % 2 == 0 ? k / 2 : count - 1 - k / 2);
    more = more.pruned();
    if (more.steps.size() > limit) break;
    all = more;
  }
  return all;
}

/// Whether no extents make another of `orders` cheaper than `order`. A difference of costs is linear in each
/// extent, so it is least where each is very small or very large.
constexpr bool is_never_worse(const order_set& order, const order_set& orders, network sized) {
  if (count_bits(sized.varying) > 6) return false;
  list<id> best;
  for (bit_set large = sized.varying;; large = (large - 1) & sized.varying) {
    for (bit_set rest = sized.varying; rest != 0; rest &= rest - 1)
      sized.extents[lowest_bit(rest)] = (large & bit(lowest_bit(rest))) != 0 ? 1 << 20 : 1;
    if (order.least_cost(sized, best) > orders.least_cost(sized, best) * (1 + 1e-9)) return false;
    if (large == 0) return true;
  }
}

/// The last part is the whole. Steps of more than `max_rank` labels are left only if nothing else was found.
/// With `only_one`, it is the order that is best for the guessed extents.
constexpr order_set orders_worth_building(const network& net, bool only_one = false) {
  const order_set greedy = greedy_order(net);
  if (net.factors.size() <= 2) return greedy;
  const order_set searched = with_other_orders(greedy, net.factors.size() <= 6, most_searched_steps);
  list<id> best;
  searched.least_cost(net, best);
  const order_set likely = searched.pruned([&](id k) { return best[searched.steps[k].made] == k; });
  if (net.varying == 0 || only_one) return likely;
  const order_set choices = with_other_orders(likely, false, most_compiled_steps);
  for (const contraction_step& step : choices.steps) {
    // A step that sums nothing needs one more axis if it may not be chosen.
    if (count_bits(step.labels) + (step.summed == 0 ? 1 : 0) > max_rank) return likely;
  }
  return choices.steps.size() == likely.steps.size() || is_never_worse(likely, choices, net) ? likely
                                                                                             : choices;
}

}  // namespace einloom::detail
