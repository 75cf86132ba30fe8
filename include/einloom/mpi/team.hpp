// The processes of a user's communicator, on a copy of it whose messages cannot meet the user's own.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <einloom/core/error.hpp>
#include <einloom/mpi/blocks.hpp>

namespace einloom {
namespace mpi {

/// A call of MPI that failed, or a communicator that cannot be used.
struct error : einloom::error {
  using einloom::error::error;
};

}  // namespace mpi

namespace detail::sharding {

inline std::string mpi_error_text(int code) {
  char text[MPI_MAX_ERROR_STRING]{};
  int length = 0;
  MPI_Error_string(code, text, &length);
  return text;
}

inline void check_mpi(int code, const char* call) {
  if (code != MPI_SUCCESS) throw mpi::error(std::string(call) + ": " + mpi_error_text(code));
}

inline bool is_mpi_running() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

class process_team {
 public:
  /// The first call for a communicator is collective. That keeps its team until it is freed.
  static std::shared_ptr<process_team> of(MPI_Comm given) {
    if (!is_mpi_running()) throw mpi::error("MPI is not running; call MPI_Init first, and MPI_Finalize last");
    if (given == MPI_COMM_NULL) throw mpi::error("the communicator is MPI_COMM_NULL");
    int found = 0;
    check_mpi(MPI_Comm_test_inter(given, &found), "MPI_Comm_test_inter");
    if (found != 0)
      throw mpi::error("an intercommunicator cannot hold a tensor; merge it with MPI_Intercomm_merge");
    std::shared_ptr<process_team>* own = nullptr;
    check_mpi(MPI_Comm_get_attr(given, attribute(), static_cast<void*>(&own), &found), "MPI_Comm_get_attr");
    if (found != 0) return *own;
    auto made = std::make_unique<std::shared_ptr<process_team>>(std::make_shared<process_team>(given));
    check_mpi(MPI_Comm_set_attr(given, attribute(), made.get()), "MPI_Comm_set_attr");
    return *made.release();
  }

  explicit process_team(MPI_Comm given) {
    check_mpi(MPI_Comm_dup(given, &all_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(all_, &process_);
    MPI_Comm_size(all_, &size_);
  }
  process_team(const process_team&) = delete;
  process_team& operator=(const process_team&) = delete;
  /// A tensor may outlive MPI.
  ~process_team() {
    if (!is_mpi_running()) return;
    for (auto& [key, group] : groups_) MPI_Comm_free(&group);
    MPI_Comm_free(&all_);
  }

  MPI_Comm all() const { return all_; }
  int process() const { return process_; }
  int size() const { return size_; }

  /// The processes that differ from this one only along `axes`, in order. It is collective.
  MPI_Comm along(const grid_shape& grid, axis_set axes) {
    if (grid.size(axes) == size_) return all_;
    const std::vector<int> key{grid.extents[0], grid.extents[1], grid.extents[2], static_cast<int>(axes)};
    if (const auto known = groups_.find(key); known != groups_.end()) return known->second;
    MPI_Comm made = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split(all_, grid.first_along(process_, axes), process_, &made), "MPI_Comm_split");
    return groups_[key] = made;
  }

  /// Extents of 0 are chosen, as near each other as they can be. The others divide the number of processes.
  grid_shape completed(grid_shape grid) const {
    check_mpi(MPI_Dims_create(size_, grid.rank, grid.extents), "MPI_Dims_create");
    return grid;
  }
  grid_shape balanced(int rank) const {
    grid_shape grid{rank};
    for (int g = 0; g < rank; ++g) grid.extents[g] = 0;
    return completed(grid);
  }

  /// MPI counts in `int`, so larger messages are cut up.
  index_t most_message_bytes = index_t{1} << 30;
  /// What evaluations keep for the next ones.
  std::shared_ptr<void> memo;

 private:
  static int attribute() {
    static const int key = [] {
      const auto forget = [](MPI_Comm, int, void* own, void*) {
        delete static_cast<std::shared_ptr<process_team>*>(own);
        return int{MPI_SUCCESS};
      };
      int made = MPI_KEYVAL_INVALID;
      check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &made, nullptr),
                "MPI_Comm_create_keyval");
      return made;
    }();
    return key;
  }

  MPI_Comm all_ = MPI_COMM_NULL;
  int process_ = 0, size_ = 1;
  std::map<std::vector<int>, MPI_Comm> groups_;
};

/// Calls `visit(offset, count)` for runs of at most `most` items, which together are `count`.
template <class Visit>
void in_runs(index_t count, index_t most, Visit visit) {
  for (index_t done = 0; done < count; done += most)
    visit(done, static_cast<int>(smaller(most, count - done)));
}

inline void broadcast_bytes(const process_team& own, void* data, index_t bytes, int root) {
  in_runs(bytes, own.most_message_bytes, [&](index_t offset, int count) {
    check_mpi(MPI_Bcast(static_cast<std::byte*>(data) + offset, count, MPI_BYTE, root, own.all()),
              "MPI_Bcast");
  });
}

inline void broadcast_text(const process_team& own, std::string& text, int root) {
  auto length = static_cast<index_t>(text.size());
  broadcast_bytes(own, &length, sizeof length, root);
  text.resize(static_cast<std::size_t>(length));
  broadcast_bytes(own, text.data(), length, root);
}

}  // namespace detail::sharding
}  // namespace einloom
