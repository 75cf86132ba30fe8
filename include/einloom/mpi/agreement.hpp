// Makes an error on one process an error on all, so that none is left waiting.
#pragma once

#include <exception>
#include <new>
#include <span>
#include <string>

#include <einloom/mpi/team.hpp>

namespace einloom::detail::sharding {

/// Holds the first error of some work, until the processes compare notes.
class agreement {
 public:
  /// Runs `work`, unless something has failed already.
  template <class Work>
  void attempt(Work&& work) noexcept {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  /// Adds to what must be equal on all processes.
  void expect(std::span<const index_t> numbers) {
    for (const index_t each : numbers) {
      digest_ = (digest_ ^ static_cast<std::uint64_t>(each)) * 0x9E3779B97F4A7C15U;
      digest_ ^= digest_ >> 29;
    }
  }
  void expect(index_t number) { expect({&number, 1}); }

  /// For work that is known to fail on all processes or on none.
  void settle_alone() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Collective. Throws the error of the first process that has one, or `Mismatch(complaint)` if what was
  /// expected differs. Returns whether any process gave a `flag`.
  template <class Mismatch = shape_error>
  bool settle(const process_team& own, const std::string& complaint = "", bool flag = false) const {
    const auto digest = static_cast<index_t>(digest_ >> 1);
    index_t most[]{failure_ ? own.size() - own.process() : 0, failure_ ? 0 : 1, digest, -digest,
                   flag ? 1 : 0};
    if (own.size() > 1)
      check_mpi(MPI_Allreduce(MPI_IN_PLACE, most, 5, MPI_INT64_T, MPI_MAX, own.all()), "MPI_Allreduce");
    if (most[0] != 0) share_failure(own, own.size() - static_cast<int>(most[0]), most[1] != 0);
    if (most[2] != -most[3]) throw Mismatch(complaint);
    return most[4] != 0;
  }

 private:
  /// A letter for its type, and then its text.
  std::string coded_failure() const {
    try {
      std::rethrow_exception(failure_);
    } catch (const shape_error& found) {
      return std::string("s") + found.what();
    } catch (const index_error& found) {
      return std::string("i") + found.what();
    } catch (const io_error& found) {
      return std::string("f") + found.what();
    } catch (const mpi::error& found) {
      return std::string("m") + found.what();
    } catch (const std::bad_alloc&) {
      return "a";
    } catch (const std::exception& found) {
      return std::string("e") + found.what();
    } catch (...) {
      return "ean exception that is not a std::exception";
    }
  }

  [[noreturn]] void share_failure(const process_team& own, int first, bool others_passed) const {
    std::string coded = own.process() == first ? coded_failure() : "";
    broadcast_text(own, coded, first);
    const std::string text =
        coded.substr(1) + (others_passed ? " (on rank " + std::to_string(first) + ")" : "");
    switch (coded[0]) {
      case 's': throw shape_error(text);
      case 'i': throw index_error(text);
      case 'f': throw io_error(text);
      case 'm': throw mpi::error(text);
      case 'a': throw std::bad_alloc();
      default: break;
    }
    if (own.process() == first) std::rethrow_exception(failure_);
    throw error(text);
  }

  std::exception_ptr failure_;
  std::uint64_t digest_ = 0;
};

}  // namespace einloom::detail::sharding
