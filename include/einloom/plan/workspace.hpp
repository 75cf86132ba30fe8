// An arena in memory that the caller provides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <einloom/core/error.hpp>
#include <einloom/core/message.hpp>
#include <einloom/core/storage.hpp>

namespace einloom::detail {

/// A workspace may start anywhere, so it needs room to be aligned.
constexpr std::size_t workspace_size(std::size_t bytes, std::size_t alignment = data_alignment) {
  return bytes + alignment;
}

inline std::byte* place_in_workspace(std::span<std::byte> workspace, std::size_t bytes,
                                     std::size_t alignment = data_alignment) {
  const std::size_t needed = workspace_size(bytes, alignment);
  if (workspace.size() < needed) {
    throw error((message() << "the workspace has " << static_cast<index_t>(workspace.size())
                           << " bytes, and this evaluation needs " << static_cast<index_t>(needed)
                           << "; size it with workspace_bytes")
                    .text());
  }
  return workspace.data() + -reinterpret_cast<std::uintptr_t>(workspace.data()) % alignment;
}

}  // namespace einloom::detail
