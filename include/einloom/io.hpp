// Every file format. It needs zlib and nlohmann_json, which the target einloom::io brings in.
#pragma once

#include <einloom/io/csv.hpp>
#include <einloom/io/inspect.hpp>
#include <einloom/io/npy.hpp>
#include <einloom/io/npz.hpp>
#include <einloom/io/safetensors.hpp>
