// Tensors in blocks over the ranks of an MPI communicator. docs/mpi.md is their manual.
#pragma once

#include <einloom/einloom.hpp>
#include <einloom/mpi/collect.hpp>
#include <einloom/mpi/create.hpp>
#include <einloom/mpi/npy.hpp>
