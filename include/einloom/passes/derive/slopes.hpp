// The derivative of each element-wise operation and each reduction, with JAX's values at zeros, ties and
// infinities. Both directions use the same rules, as a diagonal matrix is its own transpose.
#pragma once

#include <einloom/passes/derive/index_sums.hpp>
#include <einloom/passes/derive/primals.hpp>

namespace einloom::detail {

/// A node, with operators that append more.
class appender {
 public:
  constexpr appender(builder& b, id n) : b_(&b), node_(n) {}
  constexpr id node() const { return node_; }
  constexpr dtype type() const { return b_->nodes[node_].type; }

  /// A constant of this one's type.
  constexpr appender like(double real, double imag = 0) const {
    return {*b_, b_->constant(type(), {.real = round_to(real_dtype(type()), real), .imag = imag})};
  }
  constexpr appender as(dtype wanted) const { return {*b_, b_->cast(node_, wanted)}; }
  constexpr appender with(op operation) const { return {*b_, b_->map(operation, node_)}; }
  constexpr appender with(op operation, appender y) const {
    return {*b_, b_->map(operation, node_, y.node_)};
  }
  constexpr appender choose(appender chosen, appender other) const {
    return {*b_, b_->map(op::where, node_, chosen.node_, other.node_)};
  }
  constexpr appender only_where(appender truth) const { return truth.choose(*this, like(0)); }

  constexpr appender operator-() const { return with(op::negative); }
  constexpr appender operator+(appender y) const { return with(op::add, y); }
  constexpr appender operator-(appender y) const { return with(op::subtract, y); }
  constexpr appender operator*(appender y) const { return with(op::multiply, y); }
  constexpr appender operator/(appender y) const { return with(op::divide, y); }
  constexpr appender operator+(double y) const { return *this + like(y); }
  constexpr appender operator*(double y) const { return *this * like(y); }
  constexpr appender equals(appender y) const { return with(op::equal, y); }
  constexpr appender is_zero() const { return equals(like(0)); }

 private:
  builder* b_;
  id node_;
};

class slopes : public primals {
 protected:
  using primals::primals;

  constexpr appender value(id n) { return {b_, primal(n)}; }

  /// `t` times the derivative of the map `n` by its argument `k`.
  constexpr id scaled(id n, int k, id given) {
    const node own = b_.nodes[n];
    const appender t(b_, given);
    const id operand = own.arguments[k];
    const dtype type = working_dtype(b_.nodes[is_backward() ? operand : n].type);
    switch (own.operation) {
      case op::cast:
      case op::real:
      case op::add: return t.as(type).node();
      case op::imag:
        return (t.as(complex_dtype(type)) * t.as(complex_dtype(type)).like(0, -1)).as(type).node();
      case op::conj: return t.with(op::conj).node();
      case op::subtract: return (k == 0 ? t : -t).node();
      case op::negative: return (-t).node();
      case op::where:
        return value(own.arguments[0]).choose(k == 1 ? t : t.like(0), k == 1 ? t.like(0) : t).node();
      case op::multiply: return (t * value(own.arguments[1 - k])).node();
      case op::abs: return by_magnitude(t, value(operand), n).as(type).node();
      case op::custom: b_.faults.push(fault::underived_function); return t.as(type).node();
      default: return (own.arity == 1 ? by_function(t, n) : by_operand(t, n, k)).node();
    }
  }

  /// The same for a node with a note of its slope.
  constexpr id scaled(const derivative_note& note, id given) {
    const appender t(b_, given), slope = value(note.slope);
    return (slope.type() == dtype::boolean ? t.only_where(slope) : t * slope.as(t.type())).node();
  }

  /// `t` times the derivative of the reduction `n` by each of its terms, which `t` must broadcast to.
  constexpr id weighted(id n, id given) {
    const node own = b_.nodes[n];
    if (own.how == reducer::sum) return given;
    const appender t(b_, given), x = value(own.arguments[0]);
    if (own.how == reducer::prod) return (t * product_of_others(x, own.axes)).node();
    if (own.how == reducer::deviation) {
      const appender count(b_, b_.iota(b_.product(b_.shape_of(x.node()), own.axes), {}));
      return (t * 2 * (x - reduced(reducer::sum, x, own.axes) / count.as(x.type()))).node();
    }
    const appender chosen = x.equals({b_, with_reduced_axes(own, primal(n))});
    if (note_of(n).kind == note_kind::first_extreme && is_noted(n))
      return t.only_where(first_of(chosen.with(op::bitwise_or, x.with(op::isnan)), own.axes)).node();
    const appender share = chosen.as(x.type());
    return (t * (t.like(1) / reduced(reducer::sum, share, own.axes)) * share).node();
  }

  /// `x`, which has the rank of the reduction `own`, with that of its terms.
  constexpr id with_reduced_axes(const node& own, id x) {
    return own.keepdims ? x : insert_axes(b_, x, b_.rank_of(own.arguments[0]), own.axes);
  }

  /// The product of the elements before each along an axis.
  constexpr appender product_before(id running, int along) {
    const dims shape = b_.shape_of(running);
    dims index = b_.identity(shape);
    const ix inside = b_.less(zero, index[along]);
    index[along] = b_.subtract(index[along], one);
    const id read = b_.reindex(running, shape, index, inside);
    return {b_, masked(b_, read, inside, appender(b_, running).like(1).node())};
  }

 private:
  constexpr appender reduced(reducer how, appender x, axis_set axes) {
    return {b_, b_.reduce(how, x.node(), axes, true)};
  }

  constexpr appender first_of(appender chosen, axis_set axes) {
    const dims shape = shape_along(b_.shape_of(chosen.node()), axes);
    const appender place =
        appender(b_, b_.iota(flat_index(b_, b_.identity(shape), shape), shape)).as(dtype::i32);
    const appender beyond(b_, b_.constant(dtype::i32, {.whole = INT32_MAX}));
    return place.equals(reduced(reducer::min, chosen.choose(place, beyond), axes));
  }

  /// It divides by nothing, and so is exact where there are zeros.
  constexpr appender product_of_others(appender x, axis_set axes) {
    appender others = x.like(1);
    for (int k = 0; axes >> k != 0; ++k) {
      if (!has(axes, k)) continue;
      const appender before = product_before(b_.prefix(reducer::prod, x.node(), k), k);
      const appender after =
          product_before(b_.prefix(reducer::prod, reverse_axes(b_, x.node(), only(k)), k), k);
      others = others * before * appender(b_, reverse_axes(b_, after.node(), only(k)));
      if (axes >> (k + 1) != 0) x = reduced(reducer::prod, x, only(k));
    }
    return others;
  }

  constexpr appender by_magnitude(appender t, appender x, id n) {
    if (kind_of(x.type()) == kind::real) return x.like(0).with(op::less_equal, x).choose(t, -t);
    const appender size = value(n);
    return t.as(x.type()) * x.with(op::conj) / size.is_zero().choose(size.like(1), size).as(x.type());
  }

  constexpr appender by_function(appender t, id n) {
    constexpr double ln_2 = 0.693147180559945309417, ln_10 = 2.30258509299404568402,
                     two_over_root_pi = 1.12837916709551257390;
    const op operation = b_.nodes[n].operation;
    // Only what is asked for is kept from the steps of a scan.
    const bool by_result = operation == op::sqrt || operation == op::cbrt || operation == op::exp ||
                           operation == op::exp2 || operation == op::expm1 || operation == op::tan ||
                           operation == op::tanh;
    const appender v = value(by_result ? n : b_.nodes[n].arguments[0]);
    switch (operation) {
      case op::sqrt: return t * (v.like(0.5) / v);
      case op::cbrt: return t / (v * v * 3);
      case op::exp: return t * v;
      case op::exp2: return t * (v * ln_2);
      case op::expm1: return t * (v + 1);
      case op::tan: return t * (v * v + 1);
      case op::tanh: return t * ((v + 1) * (-v + 1));
      case op::log: return t / v;
      case op::log2: return t / (v * ln_2);
      case op::log10: return t / (v * ln_10);
      case op::log1p: return t / (v + 1);
      case op::sin: return t * v.with(op::cos);
      case op::cos: return -(t * v.with(op::sin));
      case op::asin: return t / ((v + 1) * (-v + 1)).with(op::sqrt);
      case op::acos: return -t / ((v + 1) * (-v + 1)).with(op::sqrt);
      case op::atan: return t / (v * v + 1);
      case op::sinh: return t * v.with(op::cosh);
      case op::cosh: return t * v.with(op::sinh);
      case op::asinh: return t / (v * v + 1).with(op::sqrt);
      case op::acosh: return t / ((v + -1).with(op::sqrt) * (v + 1).with(op::sqrt));
      case op::atanh: return t / ((v + 1) * (-v + 1));
      case op::erf: return t * ((-(v * v)).with(op::exp) * two_over_root_pi);
      case op::erfc: return t * ((-(v * v)).with(op::exp) * -two_over_root_pi);
      default: b_.faults.push(fault::underived_function); return t;
    }
  }

  constexpr appender by_operand(appender t, id n, int k) {
    const node own = b_.nodes[n];
    if (k == 0 && own.operation == op::divide) return t / value(own.arguments[1]);
    if (k == 0 && (own.operation == op::remainder || own.operation == op::fmod)) return t;
    const appender x = value(own.arguments[0]), y = value(own.arguments[1]);
    switch (own.operation) {
      case op::divide: return -(t * (value(n) / y));
      case op::remainder: return -(t * x.with(op::floor_divide, y));
      case op::fmod: return -(t * (x / y).with(op::trunc));
      case op::pow:
        return k == 0 ? by_base(t, x, y) : t * (x.is_zero().choose(x.like(1), x).with(op::log) * value(n));
      case op::maximum:
      case op::minimum: return x.equals(y).choose(t * 0.5, t).only_where((k == 0 ? x : y).equals(value(n)));
      case op::fmax:
      case op::fmin: {
        const appender beats = own.operation == op::fmax ? y.with(op::less, x) : x.with(op::less, y);
        const appender first = beats.with(op::bitwise_or, y.with(op::isnan));
        return t.only_where(k == 0 ? first : first.with(op::invert));
      }
      case op::copysign: return by_magnitude(t * t.like(1).with(op::copysign, y), x, n);
      case op::hypot: return t * value(n).is_zero().choose(t.like(0.5), (k == 0 ? x : y) / value(n));
      case op::atan2: return t * ((k == 0 ? y : -x) / (x * x + y * y));
      default: b_.faults.push(fault::underived_function); return t;
    }
  }

  constexpr appender by_base(appender t, appender x, appender y) {
    const node exponent = b_.nodes[y.node()];
    if (exponent.kind == node_kind::constant) {
      const any_scalar power = b_.constants[exponent.slot];
      if (is_moderate(power.real) && power.imag_bits() == 0)
        return power.real == 0 ? t.like(0) : t * (y * x.with(op::pow, y.like(power.real - 1)));
    }
    const appender both_zero = x.is_zero().with(op::bitwise_and, y.is_zero());
    return t * (y * x.with(op::pow, both_zero.choose(y, y + -1)));
  }
};

}  // namespace einloom::detail
