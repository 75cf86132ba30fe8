// Sources of weights in safetensors files, and the sizes of the models in them.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include <einloom/io/safetensors.hpp>

#include "bert.hpp"
#include "resnet.hpp"

namespace models {

/// A model is given as its folder, or as the file of weights in it.
inline std::filesystem::path weights_file(const std::filesystem::path& model) {
  return std::filesystem::is_directory(model) ? model / "model.safetensors" : model;
}

/// A weight that is missing, or of another shape, is an `el::io_error` that names it.
struct stored {
  el::safetensors file;

  explicit stored(const std::filesystem::path& model) : file(weights_file(model)) {}

  template <std::size_t Rank>
  el::tensor<float, Rank> operator()(const std::string& name, const std::array<index_t, Rank>& shape) const {
    return file.load<float, Rank>(spelling(name), shape);
  }

  /// BERT with a head puts "bert." before a name, and older files call a norm's weights gamma and beta.
  std::string spelling(const std::string& name) const {
    const std::string plain = file.contains("bert.embeddings.word_embeddings.weight") ? "bert." + name : name;
    const std::string older =
        plain.substr(0, plain.rfind('.')) + (name.ends_with("bias") ? ".beta" : ".gamma");
    return file.contains(older) ? older : plain;
  }
};

/// From the config.json beside the weights.
inline bert_sizes sizes_of_bert(const std::filesystem::path& model) {
  const std::filesystem::path path = weights_file(model).parent_path() / "config.json";
  const auto failure = [&](const std::string& why) {
    return el::io_error("cannot use '" + path.string() + "': " + why);
  };
  std::ifstream text(path);
  if (!text) throw failure("it cannot be opened");
  const auto config = nlohmann::json::parse(text, nullptr, false);
  if (!config.is_object()) throw failure("it is not a JSON object");

  const nlohmann::json fixed = {{"model_type", "bert"},
                                {"hidden_act", "gelu"},
                                {"layer_norm_eps", 1e-12},
                                {"position_embedding_type", "absolute"},
                                {"is_decoder", false}};
  for (const auto& setting : fixed.items()) {
    if (config.contains(setting.key()) && config[setting.key()] != setting.value())
      throw failure(setting.key() + " must be " + setting.value().dump());
  }
  const auto count = [&](const std::string& key) {
    if (!config.contains(key) || !config[key].is_number_integer() || config[key].get<index_t>() < 1)
      throw failure(key + " must be a positive integer");
    return config[key].get<index_t>();
  };
  const bert_sizes n{count("num_hidden_layers"), count("hidden_size"), count("num_attention_heads"),
                     count("intermediate_size"), count("vocab_size"),  count("max_position_embeddings"),
                     count("type_vocab_size")};
  if (n.width % n.heads != 0) throw failure("num_attention_heads must divide hidden_size");
  return n;
}

inline resnet_sizes sizes_of_resnet(const stored& weights) {
  // ResNet-34 has all the weights of ResNet-18, and more.
  if (weights.file.contains("layer1.2.conv1.weight"))
    throw el::io_error("there is a weight 'layer1.2.conv1.weight', so this is not ResNet-18");
  return {.width = weights.file.view<float, 1>("bn1.bias").size(),
          .classes = weights.file.view<float, 1>("fc.bias").size()};
}

}  // namespace models
