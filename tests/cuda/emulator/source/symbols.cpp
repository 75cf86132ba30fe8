// Finds a kernel's name in the program's own symbol table, which unlike `dladdr` has the local symbols too.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <unordered_map>

#include "kernel.hpp"

namespace einloom::emulator {
namespace {

using symbol_table = std::unordered_map<std::uintptr_t, const char*>;

symbol_table read_symbols() {
  symbol_table found;
  // Kernels are in the same program or library as the emulator. The program has no name here.
  Dl_info place{};
  link_map* own = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&read_symbols), &place, reinterpret_cast<void**>(&own),
              RTLD_DL_LINKMAP) == 0)
    return found;
  const int file = open(*own->l_name != 0 ? own->l_name : "/proc/self/exe", O_RDONLY);
  if (file < 0) return found;
  void* const mapped =
      mmap(nullptr, static_cast<std::size_t>(lseek(file, 0, SEEK_END)), PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (mapped == MAP_FAILED) return found;
  const std::uintptr_t base = own->l_addr;
  const char* const image = static_cast<const char*>(mapped);
  const auto& header = *static_cast<const ElfW(Ehdr)*>(mapped);
  const std::span sections(reinterpret_cast<const ElfW(Shdr)*>(image + header.e_shoff), header.e_shnum);
  for (const auto& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto* const first = reinterpret_cast<const ElfW(Sym)*>(image + section.sh_offset);
    for (const auto& symbol : std::span(first, section.sh_size / sizeof(*first))) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
        found[base + symbol.st_value] = image + sections[section.sh_link].sh_offset + symbol.st_name;
    }
  }
  return found;
}

}  // namespace

std::string symbol_of(void (*function)()) {
  static const symbol_table symbols = read_symbols();
  const auto found = symbols.find(reinterpret_cast<std::uintptr_t>(function));
  return found == symbols.end() ? "unknown" : found->second;
}

}  // namespace einloom::emulator
