// Finds a type again from the address of its row. A graph is a value, so it can only point at what a user has
// added to it; a back end needs the type, so that it compiles the user's function for its own space alone.
#pragma once

namespace einloom::detail {

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
/// Declares a function for each row. The class that has the row defines it, to return a `type_identity`.
template <auto Row>
struct row_key {
  friend constexpr auto find_owner(row_key);
};
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

template <auto Row>
using owner_of_row = typename decltype(find_owner(row_key<Row>{}))::type;

}  // namespace einloom::detail
