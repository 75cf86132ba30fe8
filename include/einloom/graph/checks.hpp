// Runs a graph's checks on real extents, and words the error when one fails.
#pragma once

#include <einloom/core/error.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/graph/arguments.hpp>

namespace einloom::detail {

/// Looks for a point of `region` where a read fails its check, halving the boxes that may hold one.
[[gnu::cold]] EINLOOM_NOINLINE constexpr bool escapes(const index_values& values, const check& c, box region,
                                                      index_t& witness) {
  const interval found = values.over(c.value, region);
  if ((found.low >= values[c.low] && found.high <= values[c.high]) || values.over(c.guard, region).high == 0)
    return false;
  const axis_set axes = values.pool->terms[c.value].axes | values.pool->terms[c.guard].axes;
  int widest = none;
  for (int k = 0; k < max_rank; ++k) {
    if (has(axes, k) && region[k].size() > (widest == none ? 1 : region[widest].size())) widest = k;
  }
  witness = found.low;
  if (widest == none) return true;
  const interval whole = region[widest];
  region[widest].high = whole.low + (whole.high - whole.low) / 2;
  if (escapes(values, c, region, witness)) return true;
  region[widest] = {region[widest].high + 1, whole.high};
  return escapes(values, c, region, witness);
}

constexpr bool holds(const check& c, const index_values& values, index_t& witness) {
  const dims& first = values.pool->tuples[c.first];
  if (c.kind == check_kind::shape) return values[c.value] != 0;
  if (c.kind != check_kind::broadcast) {
    const box region = values.whole(c.first);
    return region.empty(first.size) || !escapes(values, c, region, witness);
  }
  const dims& second = values.pool->tuples[c.second];
  for (int k = 1; k <= first.size && k <= second.size; ++k) {
    const index_t m = values[first[first.size - k]], n = values[second[second.size - k]];
    if (m != n && m != 1 && n != 1) return false;
  }
  return true;
}

[[noreturn, gnu::cold]] inline void fail(const check& c, const index_values& values, index_t witness) {
  message text;
  text << c.operation << ": ";
  for (const char* at = c.kind == check_kind::fit ? "the integer %v does not fit " : c.complaint; *at != 0;
       ++at) {
    if (*at != '%') {
      text << *at;
    } else if (*++at == 'v') {
      text << (c.kind == check_kind::shape ? values[c.low] : witness);
    } else if (*at == 'w') {
      text << values[c.high];
    } else {
      const id shape = *at == '1' ? c.first : c.second;
      index_t extents[max_rank];
      values.extents(shape, extents);
      text << shape_of_rank{extents, values.pool->tuples[shape].size};
    }
  }
  if (c.kind == check_kind::fit) throw error((text << c.complaint).text());
  if (c.kind == check_kind::read) throw index_error(text.text());
  throw shape_error(text.text());
}

/// Evaluates the uniform expressions into `storage`, and throws unless every check holds.
EINLOOM_NOINLINE constexpr index_values checked_values(const tables& program, const arguments& given,
                                                       index_t* storage) {
  evaluate_uniform(program, given, storage);
  const index_values values{&program, storage};
  index_t witness = 0;
  for (const check& c : program.checks) {
    if (!holds(c, values, witness)) fail(c, values, witness);
  }
  return values;
}

}  // namespace einloom::detail
