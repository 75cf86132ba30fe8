// `opaque`, which makes a user's kernel or a library call an operation.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/graph/opaque_forms.hpp>
#include <einloom/ops/shape_rule.hpp>

namespace einloom {
namespace detail {

struct row_major_tag {};

template <class Result, class... Parameters>
types<Parameters...> parameters_of(Result (*)(Parameters...));
template <class Result, class Owner, class... Parameters>
types<Parameters...> parameters_of(Result (Owner::*)(Parameters...) const);

/// The element type of the writable span at `position` among such parameters, or else `otherwise`.
template <class... Parameters>
constexpr dtype written_type(types<Parameters...>, [[maybe_unused]] int position, dtype otherwise) {
  [[maybe_unused]] const auto visit = [&]<class X>(std::type_identity<X>) {
    if constexpr (is_span<X>) {
      if (!std::is_const_v<typename X::element_type> && position-- == 0)
        otherwise = dtype_of<typename X::value_type>;
    }
  };
  (visit(std::type_identity<std::remove_cvref_t<Parameters>>{}), ...);
  return otherwise;
}

/// The element type of the first tensor among the operands, or else of the last scalar.
template <class First, class... Rest>
constexpr dtype leading_type(types<First, Rest...>) {
  if constexpr (First::weak && sizeof...(Rest) != 0) {
    return leading_type(types<Rest...>{});
  } else {
    return type_for<First>.type;
  }
}

template <class Named, class Body>
constexpr dtype result_type([[maybe_unused]] int position, [[maybe_unused]] dtype leading) {
  if constexpr (!std::is_void_v<Named>) {
    return dtype_of<Named>;
  } else if constexpr (std::is_pointer_v<Body>) {
    return written_type(decltype(parameters_of(Body{})){}, position, leading);
  } else if constexpr (requires { parameters_of(&Body::operator()); }) {
    return written_type(decltype(parameters_of(&Body::operator())){}, position, leading);
  } else {
    return leading;
  }
}

template <class... Leaves>
constexpr int count_of(types<Leaves...>) {
  return sizeof...(Leaves);
}

/// A function with state, as the operand of an expression. The graph gets its address.
template <class Body>
struct held_function {
  using address_tag = void;
  explicit held_function(const Body& given) : function(given) {}
  index_t address() const { return reinterpret_cast<index_t>(&function); }
  Body function;
};
template <class Body>
struct signature_for<held_function<Body>> {
  using type = param_signature<dtype::i64>;
};

template <static_text Name, class Body, bool Contiguous>
struct opaque_function {
  using type = Body;
  static constexpr const char* name = Name.text;
  static constexpr bool contiguous = Contiguous;

  /// `where` is the function's address, as a symbol or a constant pointer, or an empty tag if it has no
  /// state.
  template <class Models, class Where, class... Xs>
  constexpr auto operator()(const Models& models, [[maybe_unused]] const Where& where,
                            const Xs&... xs) const {
    builder& b = builder_of(xs...);
    using operand_list = leaves_of<std::tuple<Xs...>>;
    static_assert(count_of(operand_list{}) < max_opaque_operands,
                  "einloom: a function made by el::opaque takes at most 23 operands");
    opaque_call wanted;
    list<id> nodes;
    if constexpr (handle<Where>) nodes.push(tensor_node(b, where));
    if constexpr (std::is_pointer_v<Where>) wanted.function = where;
    (for_each_leaf(xs, [&](const auto& x) { nodes.push(tensor_node(b, x)); }), ...);

    auto results = unmade_results<leading_type(operand_list{})>(b, models);
    using result_list = leaves_of<decltype(results)>;
    static_assert(count_of(result_list{}) <= max_opaque_results,
                  "einloom: a function made by el::opaque has at most 8 results");
    wanted.row = &opaque_forms<opaque_function, handle<Where>, result_list, operand_list>::row;
    for_each_leaf(results, [&](const auto& result) { wanted.shapes.push(result.node); });
    const id made = b.opaque(wanted, nodes);
    int position = 0;
    for_each_leaf(results, [&](auto& result) { result.node = b.outcome(made, position++); });
    return results;
  }

 private:
  /// A handle that holds the result's shape in place of its node.
  template <int Position, dtype Leading, class Named, class... Extents>
  static constexpr auto unmade(builder& b, const std::tuple<std::type_identity<Named>, Extents...>& model) {
    dims shape = std::apply(
        [&](auto, const auto&... each) {
          return dims{sizeof...(each), {index_of(b, each)...}};
        },
        model);
    if (b.axes_of(shape) != 0) {
      b.faults.push(fault::tensor_in_index_scope);
      shape = dims{shape.size};
    }
    for (int k = 0; k < shape.size; ++k)
      b.require(b.negation(b.less(shape[k], zero)), name, "the shape rule gives a negative extent in %1",
                shape);
    return traced<type_of<result_type<Named, Body>(Position, Leading)>, sizeof...(Extents)>(&b,
                                                                                            b.intern(shape));
  }

  template <dtype Leading, class Models>
  static constexpr auto unmade_results(builder& b, const Models& models) {
    if constexpr (several_results<Models>) {
      return unpack(models, [&](const auto&... each) {
        return [&]<int... K>(std::integer_sequence<int, K...>) {
          return typename group_traits<Models>::maker{}(unmade<K, Leading>(b, each)...);
        }
        (std::make_integer_sequence<int, sizeof...(each)>{});
      });
    } else {
      return unmade<0, Leading>(b, models);
    }
  }
};

template <class Function, class Rule>
class opaque_operation {
  using callee = typename Function::type;

 public:
  constexpr opaque_operation(const callee& f, const Rule& rule) : body_(f), rule_(rule) {}

  template <class... Xs>
  constexpr auto operator()(Xs&&... xs) const {
    constexpr bool given = sizeof...(Xs) != 0 && ((operand<Xs> || group<Xs>)&&...);
    static_assert(given,
                  "einloom: a function made by el::opaque takes one or more tensors, expressions or scalars; "
                  "wrap other memory with el::borrow");
    if constexpr ((has_handle<std::remove_cvref_t<Xs>> || ...)) {
      builder& b = builder_of(xs...);
      return traced_call(b, as_handles(b, xs)...);
    } else if constexpr (given) {
      using space = space_or_host<common_space<typename space_for<kept<Xs>>::type...>>;
      const auto models = models_by<space>(rule_, xs...);
      if constexpr (stateless<callee>) {
        return defer<Function>(models, internals{}, static_cast<Xs&&>(xs)...);
      } else {
        return defer<Function>(models, held_function<callee>(body_), static_cast<Xs&&>(xs)...);
      }
    }
  }

 private:
  template <class... Xs>
  constexpr auto traced_call(builder& b, const Xs&... xs) const {
    // Only the checks of the rule's own nodes are wanted, whatever the traits say.
    const technique_set outer = std::exchange(b.allowed, default_techniques);
    const auto models = models_by<void>(rule_, xs...);
    b.allowed = outer;
    if constexpr (stateless<callee>) {
      return Function{}(models, internals{}, xs...);
    } else {
      return Function{}(models, &body_, xs...);
    }
  }

  [[no_unique_address]] callee body_;
  [[no_unique_address]] Rule rule_;
};

}  // namespace detail

/// For `opaque`: an operand that is not row-major is copied first.
inline constexpr detail::row_major_tag row_major_operands{};

/// Makes an operation that calls `f(results..., operands...)`, on spans and scalars.
/// `shape_rule(operands...)` returns a value that is like the result, or its extents, or a tuple of those. An
/// unused call is dropped, and equal calls may be merged.
template <detail::static_text Name = "opaque", class Function, class ShapeRule>
constexpr auto opaque(Function f, ShapeRule shape_rule) {
  return detail::opaque_operation<detail::opaque_function<Name, Function, false>, ShapeRule>(f, shape_rule);
}
template <detail::static_text Name = "opaque", class Function, class ShapeRule>
constexpr auto opaque(Function f, ShapeRule shape_rule, detail::row_major_tag) {
  return detail::opaque_operation<detail::opaque_function<Name, Function, true>, ShapeRule>(f, shape_rule);
}

}  // namespace einloom
