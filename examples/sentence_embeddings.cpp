// Embeds sentences with BERT, and prints their cosine similarities.
//
//   sentence_embeddings [--out FOLDER] MODEL SENTENCE...
//
// MODEL is a folder with config.json and model.safetensors. A SENTENCE is token ids, such as 101,7592,102.
// FOLDER gets tokens.npy and sentences.npy. With no arguments, a small model and its sentences are made up.
// Built with IN_INT8 defined, it quantises the linear layers.
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <einloom/io/npy.hpp>

#include "models/files.hpp"

namespace el = einloom;
using el::index_t;

namespace {

std::vector<std::int64_t> parse_ids(const std::string& text, const models::bert_sizes& sizes) {
  std::vector<std::int64_t> ids;
  const char* const end = text.data() + text.size();
  for (std::size_t at = 0; (at = text.find_first_not_of(", ", at)) != text.npos;) {
    const auto [next, problem] = std::from_chars(text.data() + at, end, ids.emplace_back());
    if (problem != std::errc() || ids.back() < 0 || ids.back() >= sizes.words)
      throw std::runtime_error("'" + text + "' is not a list of ids below " + std::to_string(sizes.words));
    at = static_cast<std::size_t>(next - text.data());
  }
  if (ids.empty() || std::ssize(ids) > sizes.positions) {
    throw std::runtime_error("a sentence has " + std::to_string(ids.size()) + " tokens, and not from 1 to " +
                             std::to_string(sizes.positions));
  }
  return ids;
}

void embed(const std::vector<std::string>& texts, const auto& read, const models::bert_sizes& sizes,
           const std::filesystem::path& out) {
  std::vector<std::vector<std::int64_t>> lists;
  index_t length = 0;
  for (const std::string& text : texts)
    length = std::max(length, std::ssize(lists.emplace_back(parse_ids(text, sizes))));
  const index_t batch = std::ssize(lists);
  auto ids = el::zeros<std::int64_t>(batch, length);
  auto mask = el::zeros<bool>(batch, length);
  for (index_t row = 0; const auto& list : lists) {
    std::copy(list.begin(), list.end(), &ids(row, 0));
    std::fill_n(&mask(row++, 0), list.size(), true);
  }

#ifdef IN_INT8
  const auto weights = models::bert_in_int8(models::read_bert(read, sizes));
#else
  const auto weights = models::read_bert(read, sizes);
#endif
  el::tensor<float, 3> tokens;
  el::tensor<float, 2> sentences;
  el::prepare(el::tie(tokens, sentences), models::bert(ids, mask, el::freeze(weights), sizes.heads)).run();

  if (!out.empty()) {
    el::save_npy(out / "tokens.npy", tokens);
    el::save_npy(out / "sentences.npy", sentences);
  }
  std::cout << std::fixed << std::setprecision(4);
  for (index_t a = 0; a < batch; ++a) {
    for (index_t b = 0; b < batch; ++b) {
      const float* const first = &sentences(a, 0);
      std::cout << std::setw(8) << std::inner_product(first, first + sizes.width, &sentences(b, 0), 0.0F);
    }
    std::cout << '\n';
  }
}

}  // namespace

int main(int count, char** words) try {
  std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.empty()) {
    embed({"1,5,8,13,2", "1,5,8,2", "1,40,31,7,22,9,2"}, models::reader<models::made_up>{},
          {.layers = 2, .width = 32, .heads = 4, .hidden = 128, .words = 50}, {});
    return 0;
  }
  std::filesystem::path out;
  if (arguments.size() >= 2 && arguments[0] == "--out") {
    out = arguments[1];
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
  if (arguments.size() < 2) throw std::runtime_error("give [--out FOLDER] MODEL SENTENCE...");
  const models::reader<models::stored> read{models::stored(arguments[0])};
  embed({arguments.begin() + 1, arguments.end()}, read, models::sizes_of_bert(arguments[0]), out);
  return 0;
} catch (const std::exception& problem) {
  std::cerr << "sentence_embeddings: " << problem.what() << '\n';
  return 1;
}
