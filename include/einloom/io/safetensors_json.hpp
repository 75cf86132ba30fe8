// Turns the JSON of a safetensors header into entries and metadata, and checks its form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <einloom/core/shape.hpp>
#include <einloom/io/bytes.hpp>
#include <einloom/io/names.hpp>
#include <einloom/io/safetensors_entry.hpp>

namespace einloom::detail {

inline constexpr std::string_view safetensors_metadata_key = "__metadata__";
inline constexpr int safetensors_rank_limit = 64;
/// The safetensors package's. Only fields that nobody reads can nest.
inline constexpr int safetensors_depth_limit = 127;

struct safetensors_header {
  std::map<std::string, safetensors_entry, std::less<>> entries;
  std::map<std::string, std::string> metadata;
  /// In bytes from the start of the file.
  std::uint64_t data_start = 0;
};

/// Takes nlohmann_json's SAX events. No document is built, so a key that comes twice is seen.
/// Each function returns false to stop the parser, and `problem` then says why.
class safetensors_listener {
 public:
  explicit safetensors_listener(safetensors_header& header) : header_(header) {}

  std::string problem;

  bool null() { return next_ == slot::metadata || ignored(); }
  bool boolean(bool) { return ignored(); }
  bool number_integer(std::int64_t) { return ignored(); }
  bool number_float(double, const std::string&) { return ignored(); }
  bool binary(const nlohmann::json::binary_t&) { return ignored(); }

  bool number_unsigned(std::uint64_t number) {
    if (next_ == slot::offset && offsets_ < 2) {
      (offsets_++ == 0 ? entry_.begin : entry_.end) = number;
      return true;
    }
    if (next_ != slot::extent) return ignored();
    if (number > std::uint64_t{largest_index}) return refuse("has an extent that is too large for 63 bits");
    if (entry_.rank() == safetensors_rank_limit) {
      return refuse("has more than " + std::to_string(safetensors_rank_limit) + " axes");
    }
    entry_.shape.push_back(static_cast<index_t>(number));
    return true;
  }

  bool string(const std::string& text) {
    if (next_ == slot::note) {
      header_.metadata[note_key_] = text;
      return true;
    }
    if (next_ != slot::type) return ignored();
    for (const safetensors_type& type : safetensors_types) {
      if (type.code == text) entry_.type = &type;
    }
    return entry_.type != nullptr || refuse("has the unknown element type " + quoted_excerpt(text));
  }

  bool start_object(std::size_t) {
    return (next_ == slot::header || next_ == slot::entry || next_ == slot::metadata || ignored()) &&
           descend();
  }

  bool key(const std::string& text) {
    if (depth_ == 1) return start_member(text);
    if (depth_ > 2) return true;
    if (in_metadata()) {
      note_key_ = text;
      next_ = slot::note;
      return true;
    }
    next_ = slot::unknown;
    for (field& known : fields_) {
      if (text != known.key) continue;
      if (std::exchange(known.seen, true)) return refuse("has '" + text + "' twice");
      next_ = known.value;
    }
    return true;
  }

  bool end_object() { return --depth_ != 1 || in_metadata() || finish_entry(); }

  bool start_array(std::size_t) {
    if (next_ != slot::shape && next_ != slot::offsets) return ignored() && descend();
    next_ = next_ == slot::shape ? slot::extent : slot::offset;
    return descend();
  }

  bool end_array() {
    --depth_;
    return next_ != slot::offset || offsets_ == 2 || ignored();
  }

  bool parse_error(std::size_t position, const std::string&, const std::exception& error) {
    // The library's text ends with the whole token, which may be long, and need not be text.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    cause = cause.substr(0, cause.find(" parsing '"));
    for (const std::string_view lead : {"] ", " - "}) {
      if (const std::size_t at = cause.find(lead); at != cause.npos) cause.remove_prefix(at + lead.size());
    }
    problem =
        "the header is not valid JSON at its byte " + std::to_string(position) + ": " + std::string(cause);
    return false;
  }

 private:
  /// What the next value is for.
  enum class slot { header, metadata, note, entry, type, shape, extent, offsets, offset, unknown };
  struct field {
    const char* key;
    slot value;
    bool seen = false;
  };

  bool in_metadata() const { return name_ == safetensors_metadata_key; }

  bool refuse(const std::string& cause) {
    problem = "in the header, " + quoted_name(name_) + " " + cause;
    return false;
  }

  /// Passes over a value that has no use here, which is right only in an unknown field.
  bool ignored() {
    switch (next_) {
      case slot::unknown: return true;
      case slot::header: problem = "the header is not a JSON object"; return false;
      case slot::metadata:
      case slot::note: return refuse("must be an object of strings");
      case slot::entry: return refuse("must be an object with 'dtype', 'shape' and 'data_offsets'");
      case slot::type: return refuse("must have a string as its 'dtype'");
      case slot::shape:
      case slot::extent: return refuse("must have a list of integers, each 0 or more, as its 'shape'");
      default: return refuse("must have two integers, each 0 or more, as its 'data_offsets'");
    }
  }

  bool descend() {
    return ++depth_ <= safetensors_depth_limit ||
           refuse("is nested more than " + std::to_string(safetensors_depth_limit) + " deep");
  }

  bool start_member(const std::string& name) {
    name_ = name;
    next_ = in_metadata() ? slot::metadata : slot::entry;
    entry_ = {};
    offsets_ = 0;
    for (field& known : fields_) known.seen = false;
    return !in_metadata() || !std::exchange(has_metadata_, true) || refuse("comes twice");
  }

  bool finish_entry() {
    for (const field& known : fields_) {
      if (!known.seen) return refuse("has no '" + std::string(known.key) + "'");
    }
    return header_.entries.try_emplace(name_, entry_).first->second == entry_ ||
           refuse("comes twice, with different contents");
  }

  safetensors_header& header_;
  slot next_ = slot::header;
  int depth_ = 0, offsets_ = 0;
  bool has_metadata_ = false;
  std::string name_, note_key_;
  safetensors_entry entry_;
  field fields_[3] = {{"dtype", slot::type}, {"shape", slot::shape}, {"data_offsets", slot::offsets}};
};

/// Fills `header`. Returns what is wrong with `text`, or nothing.
inline std::string parse_safetensors_json(std::string_view text, safetensors_header& header) {
  // nlohmann_json would stop at the first of these and skip the second.
  if (text.find('\0') != text.npos) return "the header holds a zero byte; the file may be damaged";
  if (text.starts_with("\xef\xbb\xbf")) return "the header starts with a byte order mark";
  safetensors_listener listener(header);
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &listener);
  return listener.problem;
}

}  // namespace einloom::detail
