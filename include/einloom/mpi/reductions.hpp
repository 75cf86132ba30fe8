// Combines totals among processes, with MPI's collectives.
#pragma once

#include <cstring>

#include <einloom/mpi/route.hpp>
#include <einloom/mpi/team.hpp>

namespace einloom::detail::sharding {

/// An operation that MPI has itself, on items of `size` bytes. It can then cut a long reduction up as it
/// likes.
struct standard_reduction {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  index_t size = 0;

  /// Integers are added as unsigned, so that they wrap. MPI's minimum and maximum may lose a NaN.
  static standard_reduction of(const total_layout& layout) {
    if (layout.how == reducer::nothing) return {MPI_BYTE, MPI_BOR, 1};
    if (layout.how != reducer::sum || !has_standard_sum(layout.type)) return {};
    const index_t size = size_of(real_dtype(layout.type));
    if (kind_of(layout.type) == kind::integer)
      return {size == 4 ? MPI_UINT32_T : MPI_UINT64_T, MPI_SUM, size};
    return {size == 4 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, size};
  }
};

/// Totals of several kinds as one item of a type of its own, which tells the operation what they are.
class mixed_reduction {
 public:
  mixed_reduction(const route& path, const joint_reduction& joint) : route_(path), joint_(joint) {
    constexpr index_t page = 1 << 20;
    MPI_Datatype pages = MPI_DATATYPE_NULL;
    check_mpi(MPI_Type_contiguous(page, MPI_BYTE, &pages), "MPI_Type_contiguous");
    const int counts[]{static_cast<int>(joint.bytes / page), static_cast<int>(joint.bytes % page)};
    const MPI_Aint places[]{0, joint.bytes / page * page};
    const MPI_Datatype types[]{pages, MPI_BYTE};
    const int code = MPI_Type_create_struct(2, counts, places, types, &type_);
    MPI_Type_free(&pages);
    check_mpi(code, "MPI_Type_create_struct");
    MPI_Type_commit(&type_);
    MPI_Type_set_attr(type_, attribute(), this);
  }
  mixed_reduction(const mixed_reduction&) = delete;
  mixed_reduction& operator=(const mixed_reduction&) = delete;
  ~mixed_reduction() { MPI_Type_free(&type_); }

  void run(std::byte* totals, MPI_Comm group) const {
    static const MPI_Op operation = [] {
      MPI_Op made = MPI_OP_NULL;
      check_mpi(MPI_Op_create(merge, 1, &made), "MPI_Op_create");
      return made;
    }();
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, totals, 1, type_, operation, group), "MPI_Allreduce");
  }

 private:
  static int attribute() {
    static const int key = [] {
      int made = MPI_KEYVAL_INVALID;
      check_mpi(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &made, nullptr),
                "MPI_Type_create_keyval");
      return made;
    }();
    return key;
  }

  static void merge(void* other, void* totals, int* count, MPI_Datatype* type) {
    const mixed_reduction* own = nullptr;
    int found = 0;
    MPI_Type_get_attr(*type, attribute(), static_cast<void*>(&own), &found);
    index_t offset = 0;
    for (int item = 0; item < *count; ++item) {
      for (const id t : own->joint_.totals) {
        const total& each = own->route_.totals[t];
        each.forms.merge(static_cast<std::byte*>(totals) + offset,
                         static_cast<const std::byte*>(other) + offset, each.layout);
        offset += each.layout.bytes();
      }
    }
  }

  const route& route_;
  const joint_reduction& joint_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

inline void all_reduce(const route& path, const joint_reduction& joint, std::byte* totals, MPI_Comm group,
                       index_t most_bytes) {
  const auto how = standard_reduction::of(path.totals[joint.totals[0]].layout);
  for (const id t : joint.totals) {
    const auto other = standard_reduction::of(path.totals[t].layout);
    if (other.size == 0 || other.type != how.type) return mixed_reduction(path, joint).run(totals, group);
  }
  in_runs(joint.bytes / how.size, most_bytes / how.size, [&](index_t offset, int count) {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, totals + offset * how.size, count, how.type, how.operation, group),
              "MPI_Allreduce");
  });
}

/// `ordered` is used if the blocks of `totals` are not runs.
inline void reduce_scatter(const route& path, const joint_reduction& joint, const std::byte* totals,
                           std::byte* ordered, std::byte* result, MPI_Comm group, index_t most_bytes) {
  const total& own = path.totals[joint.totals[0]];
  const slab& all = path.slabs[own.slab];
  const auto how = standard_reduction::of(own.layout);
  const index_t rows = cell_count(all.cells, joint.dealt_axis), extent = all.cells[joint.dealt_axis].size();
  const index_t step = own.layout.count / rows / extent * all.element_bytes;
  if (joint.ordered != none) {
    std::byte* next = ordered;
    for (index_t start = 0; const index_t length : joint.lengths) {
      for (index_t row = 0; row < rows; ++row, next += length * step)
        std::memcpy(next, totals + (row * extent + start) * step, static_cast<std::size_t>(length * step));
      start += length;
    }
    totals = ordered;
  }
  if (joint.bytes <= most_bytes) {
    std::vector<int> counts;
    for (const index_t length : joint.lengths)
      counts.push_back(static_cast<int>(rows * length * step / how.size));
    return check_mpi(MPI_Reduce_scatter(totals, result, counts.data(), how.type, how.operation, group),
                     "MPI_Reduce_scatter");
  }
  int place = 0;
  MPI_Comm_rank(group, &place);
  for (int root = 0; root < joint.lengths.count(); totals += rows * joint.lengths[root++] * step) {
    in_runs(rows * joint.lengths[root] * step / how.size, most_bytes / how.size,
            [&](index_t offset, int count) {
              check_mpi(
                  MPI_Reduce(totals + offset * how.size, root == place ? result + offset * how.size : nullptr,
                             count, how.type, how.operation, root, group),
                  "MPI_Reduce");
            });
  }
}

}  // namespace einloom::detail::sharding
