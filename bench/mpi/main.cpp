// Times the forms of a solver, or counts its messages. Rank 0 prints a line of JSON, with times in
// microseconds.
//
//   ranks time ROUNDS PROBLEM EXTENT...     the extents of the whole
//   ranks count ROUNDS PROBLEM EXTENT...    those of a block, on a grid of two axes
//
// PROBLEM is heat, heat_pass or conjugate_gradient.
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "solver.hpp"

namespace {

using namespace bench::mpi;

/// Messages, their bytes, and all-reduces.
index_t counts[3];

std::unique_ptr<solver> make(const std::string& problem, form which, const std::vector<index_t>& shape) {
  if (problem == "conjugate_gradient") return make_conjugate_gradient(which, {shape.at(0), shape.at(1)});
  return make_heat(which, problem == "heat" ? 1 : 4, {shape.at(0), shape.at(1), shape.at(2)});
}

double seconds_for_each(solver& own, int iterations) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int n = 0; n < iterations; ++n) own.iterate();
  MPI_Barrier(MPI_COMM_WORLD);
  return (MPI_Wtime() - start) / iterations;
}

/// Each round makes its solvers anew, as where their memory lies changes their speed.
std::string time_forms(const std::string& problem, const std::vector<index_t>& shape, int rounds, int ranks) {
  constexpr int turns = 4, iterations = 4;
  constexpr const char* names[]{"plain", "sharded", "loops", "kernels"};
  const auto forms = ranks == 1 ? std::vector{form::sharded, form::plain}
                                : std::vector{form::sharded, form::loops, form::kernels};
  std::vector<double> least(forms.size(), INFINITY), squares(forms.size());
  for (std::size_t turn = 0; turn < static_cast<std::size_t>(rounds) * forms.size(); ++turn) {
    const std::size_t k = turn % forms.size();
    const std::unique_ptr<solver> own = make(problem, forms[k], shape);
    for (int n = 0; n < turns; ++n) least[k] = std::min(least[k], seconds_for_each(*own, iterations));
    squares[k] = own->squares();
    MPI_Allreduce(MPI_IN_PLACE, &squares[k], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  std::string text;
  for (std::size_t k = 0; k < forms.size(); ++k) {
    if (!(std::abs(squares[k] / squares[0] - 1) < 1e-7)) return "\"differs\": 1";
    text += std::string(k == 0 ? "\"" : ", \"") + names[static_cast<int>(forms[k])] +
            "\": " + std::to_string(1e6 * least[k]);
  }
  return text;
}

std::string count_messages(const std::string& problem, std::vector<index_t> shape, int rounds, int ranks) {
  const std::vector<int> extents = el::mpi::grid(MPI_COMM_WORLD, {0, 0}).extents();
  for (std::size_t k = 0; k < 2; ++k) shape.at(k) *= extents[k];
  const std::unique_ptr<solver> own = make(problem, form::sharded_twice, shape);
  double least = INFINITY;
  for (int n = 0; n < (ranks == 1 ? rounds : 1); ++n) least = std::min(least, seconds_for_each(*own, 2));
  std::fill_n(counts, 3, 0);
  own->iterate();
  PMPI_Allreduce(MPI_IN_PLACE, counts, 3, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  return "\"messages\": " + std::to_string(counts[0]) + ", \"bytes\": " + std::to_string(counts[1]) +
         ", \"reductions\": " + std::to_string(counts[2]) + ", \"time\": " + std::to_string(1e6 * least);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm on,
              MPI_Request* request) {
  int size = 0;
  MPI_Type_size(type, &size);
  ++counts[0];
  counts[1] += index_t{count} * size;
  return PMPI_Isend(data, count, type, to, tag, on, request);
}

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm on) {
  ++counts[2];
  return PMPI_Allreduce(from, to, count, type, operation, on);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

int main(int count, char** words) {
  MPI_Init(&count, &words);
  const std::vector<std::string> given(words + 1, words + count);
  std::vector<index_t> shape;
  for (std::size_t k = 3; k < given.size(); ++k) shape.push_back(std::stoll(given[k]));
  const el::mpi::grid all(MPI_COMM_WORLD);
  const int rounds = std::stoi(given.at(1));
  const std::string text = given[0] == "time" ? time_forms(given.at(2), shape, rounds, all.size())
                                              : count_messages(given.at(2), shape, rounds, all.size());
  if (all.rank() == 0) std::printf("{%s}\n", text.c_str());
  MPI_Finalize();
}
