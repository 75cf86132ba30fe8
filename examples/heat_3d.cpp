// The heat equation in one process. mpi/heat_3d.cpp runs the same on several.
#include "heat_3d.hpp"

int main() {
  const auto start = heat::two_hot_corners();
  return heat::spread(start, start) ? 0 : 1;
}
