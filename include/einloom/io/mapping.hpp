// A file mapped into memory, as a buffer that views can share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include <einloom/core/storage.hpp>
#include <einloom/io/file.hpp>

namespace einloom::detail {

/// The whole file, read-only. The buffer's data is null if the system or the file cannot be mapped.
inline buffer map_file([[maybe_unused]] const input_file& file) {
#if defined(MAP_FAILED)
  struct mapping : buffer_header {
    std::size_t bytes;
  };
  auto owner = std::make_unique<mapping>();
  owner->bytes = static_cast<std::size_t>(file.size());
  if (owner->bytes != file.size()) return {};
  owner->data = ::mmap(nullptr, owner->bytes, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (owner->data == MAP_FAILED) return {};
  owner->owners = 1;
  owner->destroy = [](buffer_header* header) noexcept {
    const std::unique_ptr<mapping> last(static_cast<mapping*>(header));
    ::munmap(last->data, last->bytes);
  };
  return buffer(owner.release());
#else
  return {};
#endif
}

}  // namespace einloom::detail
