// Runs the calls that check.py writes to the standard input, and answers on the standard output. Both are
// 64-bit integers and raw elements; calls.py has the other side.
#include <cstdio>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include <einloom/core/error.hpp>

#include "differential/exchange.hpp"

namespace differential {
namespace {

enum answer : std::int64_t { finished, result, refusal };

std::map<std::int64_t, void (*)()>& cases() {
  static std::map<std::int64_t, void (*)()> all;
  return all;
}

/// Each has an allocation of just its size, so that a sanitizer sees a stray read.
struct owned_array : array {
  std::vector<std::byte> bytes;
};
std::deque<owned_array> operands;

bool read(void* to, std::size_t bytes) { return bytes == 0 || std::fread(to, bytes, 1, stdin) == 1; }

std::int64_t read_integer() {
  std::int64_t value = 0;
  return read(&value, sizeof value) ? value : -1;
}

void write(const void* from, std::int64_t bytes) {
  std::fwrite(from, static_cast<std::size_t>(bytes), 1, stdout);
}
void write(std::int64_t value) { write(&value, sizeof value); }
void write(const std::string& text) {
  write(std::ssize(text));
  write(text.data(), std::ssize(text));
}

void read_operand(owned_array& x) {
  x.rank = read_integer();
  for (std::int64_t k = 0; k < x.rank; ++k) x.shape[k] = read_integer();
  for (std::int64_t k = 0; k < x.rank; ++k) x.strides[k] = read_integer();
  const std::int64_t offset = read_integer();
  x.bytes.resize(static_cast<std::size_t>(read_integer()));
  read(x.bytes.data(), x.bytes.size());
  x.data = x.bytes.data() + offset;
}

void write_elements(const array& x, std::int64_t axis, std::int64_t offset) {
  if (axis == x.rank)
    return write(static_cast<const std::byte*>(x.data) + offset * x.element_bytes, x.element_bytes);
  for (std::int64_t k = 0; k < x.shape[axis]; ++k) write_elements(x, axis + 1, offset + k * x.strides[axis]);
}

void serve() {
  for (std::int64_t number = read_integer(); number >= 0; number = read_integer()) {
    operands.clear();
    for (std::int64_t left = read_integer(); left > 0; --left) read_operand(operands.emplace_back());
    try {
      cases().at(number)();
    } catch (const einloom::error& failure) {
      write(refusal);
      write(failure.what());
    }
    write(finished);
    std::fflush(stdout);
  }
}

}  // namespace

const array& operand(std::size_t position) { return operands.at(position); }

void reply(const array& x) {
  write(result);
  write(x.type);
  write(x.rank);
  for (std::int64_t k = 0; k < x.rank; ++k) write(x.shape[k]);
  write_elements(x, 0, 0);
}

registration::registration(std::int64_t number, void (*run)()) noexcept { cases()[number] = run; }

}  // namespace differential

int main() { differential::serve(); }
