// BERT against float64, and the example that runs it from files.
#include <fstream>

#include "models/on_cpu.hpp"

#define main sentence_embeddings_main
#include "../../examples/sentence_embeddings.cpp"  // NOLINT(bugprone-suspicious-include)
#undef main

namespace model_checks {
namespace {

void write_model(std::string (*spell)(std::string), const std::string& shortened = {},
                 const nlohmann::json& changes = nlohmann::json::object()) {
  const models::bert_sizes& n = small_bert;
  std::vector<el::named_tensor> kept;
  models::read_bert(models::reader<recorder>{{kept, spell, shortened}}, n);
  std::filesystem::create_directory("bert");
  el::save_safetensors("bert/model.safetensors", kept);
  nlohmann::json config = {{"num_hidden_layers", n.layers},  {"hidden_size", n.width},
                           {"num_attention_heads", n.heads}, {"intermediate_size", n.hidden},
                           {"vocab_size", n.words},          {"max_position_embeddings", n.positions},
                           {"type_vocab_size", n.types},     {"layer_norm_eps", 1e-12}};
  config.update(changes);
  std::ofstream("bert/config.json") << config;
}

std::string as_in_bert_base(std::string name) {
  if (const std::size_t at = name.find("LayerNorm."); at != name.npos)
    name = name.substr(0, at) + (name.ends_with("bias") ? "LayerNorm.beta" : "LayerNorm.gamma");
  return "bert." + name;
}

outcome embed(std::vector<std::string> arguments) {
  return run_example(sentence_embeddings_main, std::move(arguments));
}

TEST_CASE("BERT matches float64 at any batch, length and depth") {
  CHECK(bert_case<el::host>(prepared_on{1}) < tolerance);
  CHECK(bert_case<el::host>(prepared_on{1}, 1, 1) < tolerance);
  CHECK(bert_case<el::host>(prepared_on{2}, 2, 67,
                            {.layers = 2, .width = 80, .heads = 5, .hidden = 150, .words = 9}) < tolerance);
}

TEST_CASE("the example embeds sentences of several lengths, under either spelling of the weights") {
  const array ids(el::tensor<int, 2>{{3, 49, 0}, {7, 0, 0}}), mask(el::tensor<int, 2>{{1, 1, 1}, {1, 0, 0}});
  const array expected = bert_sentences(bert_tokens(ids, mask, small_bert), mask);
  for (const auto& [spell, model] :
       {std::pair{&as_it_is, "bert"}, {&as_in_bert_base, "bert/model.safetensors"}}) {
    write_model(spell);
    std::filesystem::remove("sentences.npy");
    const outcome result = embed({"--out", ".", model, "3,49,0", "7"});
    CHECK(result.text.starts_with("  1.0000"));
    CHECK(difference(array(el::load_npy<float, 2>("sentences.npy")), expected) < tolerance);
  }
  CHECK(embed({}).status == 0);
}

TEST_CASE("the example names a weight that is missing or misshapen, and what else is wrong") {
  write_model([](std::string name) { return name == "encoder.layer.2.output.dense.bias" ? "" : name; });
  CHECK(embed({"bert", "1"}).failed_with("encoder.layer.2.output.dense.bias"));
  write_model(as_it_is, "encoder.layer.1.attention.self.key.weight");
  CHECK(embed({"bert", "1"}).failed_with("encoder.layer.1.attention.self.key.weight"));
  write_model(as_it_is, {}, {{"num_hidden_layers", 1'000'000'000'000}});
  CHECK(embed({"bert", "1"}).failed_with("encoder.layer.3."));
  write_model(as_it_is, {}, {{"hidden_act", "relu"}});
  CHECK(embed({"bert", "1"}).failed_with("hidden_act"));
  write_model(as_it_is, {}, {{"num_attention_heads", 2}});
  CHECK(embed({"bert", "1"}).failed_with("num_attention_heads"));

  write_model(as_it_is);
  CHECK(embed({"bert", "1,50"}).failed_with("ids below 50"));
  CHECK(embed({"bert", "1,two"}).failed_with("ids below 50"));
  CHECK(embed({"bert", ""}).failed_with("0 tokens"));
  CHECK(embed({"absent", "1"}).failed_with("absent"));
}

}  // namespace
}  // namespace model_checks
