// Every file format. It needs nlohmann_json, which the target einloom::io brings in.
#pragma once

#include <einloom/io/npy.hpp>
#include <einloom/io/safetensors.hpp>
