// A process's block of an array in a file, as a stream of bytes through MPI-IO. Transfers are independent, so
// one that fails leaves no other process waiting.
#pragma once

#include <climits>
#include <string>

#include <einloom/io/bytes.hpp>
#include <einloom/mpi/agreement.hpp>

namespace einloom::detail::sharding {

/// A box of a row-major array that starts at byte `start` of a file.
struct file_block {
  index_t start = 0, element_bytes = 1;
  int rank = 0;
  box all{}, cells{};

  index_t bytes() const { return cell_count(cells, rank) * element_bytes; }
};

class block_file {
 public:
  using complaint = void (*)(const std::string& path, const std::string& cause);

  /// Collective. Errors name `shown`, and go to `outcome`.
  block_file(const process_team& processes, const std::string& path, int mode, const file_block& block,
             std::string shown, complaint fail, agreement& outcome)
      : team_(processes), shown_(std::move(shown)), fail_(fail), outcome_(outcome) {
    const auto open = [&](const std::string& name) {
      int code = MPI_File_open(team_.all(), name.c_str(), mode, MPI_INFO_NULL, &file_);
      if (code != MPI_SUCCESS) MPI_Error_class(code, &code);
      // Closing is collective too, so a file that only some have opened is abandoned.
      MPI_Allreduce(MPI_IN_PLACE, &code, 1, MPI_INT, MPI_MAX, team_.all());
      if (code != MPI_SUCCESS) file_ = MPI_FILE_NULL;
      return code;
    };
    int code = open(path);
    // Some implementations take what comes before a colon for the name of a file system. All try again, as
    // their paths may differ.
    if (code != MPI_SUCCESS) code = open(path.find(':') == std::string::npos ? path : "ufs:" + path);
    outcome.attempt([&] { check(code); });
    if (code == MPI_SUCCESS) set_view(block);
  }
  block_file(const block_file&) = delete;
  block_file& operator=(const block_file&) = delete;
  /// Collective.
  ~block_file() {
    const int code = file_ == MPI_FILE_NULL ? MPI_SUCCESS : MPI_File_close(&file_);
    outcome_.attempt([&] { check(code); });
  }

  void read(void* to, std::size_t bytes) { transfer(MPI_File_read_at, static_cast<std::byte*>(to), bytes); }
  void write(const void* from, std::size_t bytes) {
    transfer(MPI_File_write_at, static_cast<const std::byte*>(from), bytes);
  }

 private:
  void check(int code) const {
    if (code != MPI_SUCCESS) fail_(shown_, mpi_error_text(code));
  }

  void set_view(const file_block& block) {
    MPI_Datatype type = MPI_BYTE;
    index_t start = block.start, step = block.element_bytes;
    const bool has_gaps = block.bytes() != 0 && !is_one_run(block.cells, block.all, block.rank);
    if (has_gaps) MPI_Type_contiguous(static_cast<int>(step), MPI_BYTE, &type);
    for (int k = block.rank; block.bytes() != 0 && k-- > 0; step *= block.all[k].size()) {
      start += block.cells[k].low * step;
      if (!has_gaps) continue;
      if (block.cells[k].size() > INT_MAX)
        outcome_.attempt(
            [&] { fail_(shown_, "a block with gaps can have 2^31 - 1 elements along each axis"); });
      MPI_Datatype inner = type;
      const int count = static_cast<int>(smaller<index_t>(block.cells[k].size(), INT_MAX));
      k + 1 == block.rank ? MPI_Type_contiguous(count, inner, &type)
                          : MPI_Type_create_hvector(count, 1, step, inner, &type);
      MPI_Type_free(&inner);
    }
    if (has_gaps) MPI_Type_commit(&type);
    const int code = MPI_File_set_view(file_, start, MPI_BYTE, type, "native", MPI_INFO_NULL);
    if (has_gaps) MPI_Type_free(&type);
    outcome_.attempt([&] { check(code); });
  }

  template <class Call, class Byte>
  void transfer(Call call, Byte* data, std::size_t bytes) {
    in_runs(static_cast<index_t>(bytes), team_.most_message_bytes, [&](index_t offset, int count) {
      MPI_Status status;
      check(call(file_, done_, data + offset, count, MPI_BYTE, &status));
      int moved = 0;
      MPI_Get_count(&status, MPI_BYTE, &moved);
      if (moved != count)
        fail_(shown_, "MPI-IO moved only part of the data; the disk may be full, or the file cut short");
      done_ += count;
    });
  }

  const process_team& team_;
  std::string shown_;
  complaint fail_;
  agreement& outcome_;
  MPI_File file_ = MPI_FILE_NULL;
  MPI_Offset done_ = 0;
};

class block_source final : public byte_source {
 public:
  block_source(block_file& file, const std::string& name, index_t bytes) : byte_source(name), file_(file) {
    set_size(static_cast<std::uint64_t>(bytes));
  }

 private:
  void fetch(void* to, std::size_t bytes) override { file_.read(to, bytes); }

  block_file& file_;
};

class block_sink final : public byte_sink {
 public:
  explicit block_sink(block_file& file) : file_(file) {}
  void write(const void* from, std::size_t bytes) override { file_.write(from, bytes); }

 private:
  block_file& file_;
};

}  // namespace einloom::detail::sharding
