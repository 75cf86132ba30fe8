// ResNet-18 against float64, and the example that runs it from files.
#include "models/on_cpu.hpp"

#define main classify_image_main
#include "../../examples/classify_image.cpp"  // NOLINT(bugprone-suspicious-include)
#undef main

namespace model_checks {
namespace {

constexpr models::resnet_sizes sizes{.width = 2, .classes = 7};

void write_model(std::string (*spell)(std::string), const std::string& shortened = {}) {
  std::vector<el::named_tensor> kept;
  models::read_resnet(models::reader<recorder>{{kept, spell, shortened}}, sizes);
  el::save_safetensors("resnet.safetensors", kept);
}

outcome classify(const std::string& image) {
  std::filesystem::remove("logits.npy");
  return run_example(classify_image_main, {"--out", "logits.npy", "resnet.safetensors", image});
}

TEST_CASE("ResNet-18 matches float64") {
  CHECK(resnet_case<el::host>(prepared_on{1}) < tolerance);
  CHECK(resnet_case<el::host>(prepared_on{2}, 1, 70, 59, {.width = 17, .classes = 33}) < tolerance);
}

TEST_CASE("the example prints the likeliest class first") {
  write_model(as_it_is);
  const auto images = input<el::host>(1, 3, 20, 31);
  el::save_npy("images.npy", images);
  const array expected = resnet(array(images), sizes);
  const auto best =
      std::max_element(expected.values.begin(), expected.values.end()) - expected.values.begin();
  CHECK(classify("images.npy").text.starts_with("image 0: class " + std::to_string(best) + " ("));
  CHECK(difference(array(el::load_npy<float, 2>("logits.npy")), expected) < tolerance);
  CHECK(run_example(classify_image_main).status == 0);
}

#ifdef EINLOOM_EXAMPLES_HAVE_STB
TEST_CASE("the example takes the middle square of a picture") {
  write_model(as_it_is);
  auto picture = el::zeros<float>(3, 10, 14);
  for (index_t row = 0; row < 10; ++row) std::fill_n(&picture(1, row, 2), 10, 1.0F);
  pictures::save("green.png", picture);
  array green({1, 3, 224, 224});
  const double colour[] = {-0.485 / 0.229, (1 - 0.456) / 0.224, -0.406 / 0.225};
  for (index_t k = 0; k < green.size(); ++k) green[k] = colour[k / 224 / 224];
  REQUIRE(classify("green.png").status == 0);
  CHECK(difference(array(el::load_npy<float, 2>("logits.npy")), resnet(green, sizes)) < tolerance);
}
#endif

TEST_CASE("the example names a weight that is missing or misshapen, and refuses other channels") {
  el::save_npy("grey.npy", el::zeros<float>(1, 1, 8, 8));
  write_model([](std::string name) { return name == "layer3.0.downsample.1.running_var" ? "" : name; });
  CHECK(classify("grey.npy").failed_with("layer3.0.downsample.1.running_var"));
  write_model(as_it_is, "layer4.1.conv2.weight");
  CHECK(classify("grey.npy").failed_with("layer4.1.conv2.weight"));
  write_model(as_it_is);
  CHECK(classify("grey.npy").failed_with("channels"));
}

}  // namespace
}  // namespace model_checks
