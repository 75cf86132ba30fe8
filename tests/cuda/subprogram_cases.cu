// Nests that share one cooperative launch, and what makes them fall back to launches of their own.
#include <einloom/nn.hpp>

#include "cuda/cases.hpp"
#include "cuda/cases/products.hpp"

using namespace einloom::cases;
using el::index_t;

namespace {

struct classify {
  template <class X>
  constexpr auto operator()(X x, X first, X second) const {
    return el::nn::softmax(el::matmul(el::tanh(el::matmul(x, first)), second));
  }
};
constexpr auto classifier = el::fuse(classify{});

struct apart {};

struct problem {
  el::cuda::view<float, 3> x, first, second;

  problem(index_t rows, index_t inputs, index_t hidden, index_t outputs, int layout = 0)
      : x(matrix_laid_out<float>(layout, 2, rows, inputs, 1)),
        first(matrix_laid_out<float>((layout + 1) % 6, 1, inputs, hidden, 2)),
        second(matrix_laid_out<float>(layout, 2, hidden, outputs, 3)) {}

  auto expression() const { return classifier(x, first, second); }
};

/// Checks the values, and returns the launches.
template <class Expression>
launch_log checked_launches(const Expression& e) {
  decltype(el::eval(e)) y;
  launch_log log = launches_of([&] { y = e; });
  CHECK(matches(y, e, 1e-4));
  return log;
}

}  // namespace

template <>
struct el::fusion_traits<apart> : el::default_fusion_traits {
  static constexpr bool subprograms = false;
};

CASE("dependent nests are one launch, whatever their shapes and strides") {
  for (const int multiprocessors : {1, 132}) {
    const fewer_multiprocessors small(multiprocessors);
    for (int layout = 0; layout < 6; ++layout) {
      const note which("layout %d on %d multiprocessors", layout, multiprocessors);
      CHECK(checked_launches(problem(1 + layout, 70, 33, 5, layout).expression()).are({"subprogram"}));
      CHECK(checked_launches(problem(37, 20, 68, 24, layout).expression()).are({"subprogram"}));
    }
  }
  // Their sums are cut into parts, which use one workspace in turn.
  CHECK(checked_launches(problem(17, 1100, 8, 4).expression()).are({"subprogram"}));
  CHECK(checked_launches(problem(17, 4, 1100, 8).expression()).are({"subprogram"}));
}

CASE("a result may overwrite an operand that earlier nests read") {
  for (const index_t rows : {3, 40}) {
    problem own(rows, 24, 40, 24);
    const auto wanted = reference(own.expression());
    CHECK(launches_of([&] { el::assign(own.x, own.expression()); }).are({"subprogram"}));
    CHECK(close(own.x, wanted[0], 1e-4));
  }
}

CASE("a trait, or a device without cooperative launches, gives ordinary ones") {
  const problem own(37, 20, 68, 24);
  CHECK(checked_launches(el::fuse<apart>(classify{})(own.x, own.first, own.second))
            .are({"product", "product", "row"}));
  const without_subprograms plain;
  CHECK(checked_launches(own.expression()).are({"product", "product", "row"}));
}

CASE("a subprogram is captured in a graph, and needs no more than its workspace") {
  problem own(17, 1100, 8, 4);
  auto y = el::empty<float, el::device>(2, 17, 4);
  const std::size_t bytes = el::workspace_bytes(y, own.expression());
  auto memory = el::empty<std::uint8_t, el::device>(static_cast<index_t>(bytes));
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  el::sync();
  {
    const el::cuda::gpu options{.stream = stream,
                                .workspace = {reinterpret_cast<std::byte*>(memory.data()), bytes}};
    const auto prepared = el::prepare(y, own.expression(), options);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    prepared.run();
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    cudaGraphInstantiate(&replay, graph, 0);
    for (int k = 0; k < 2; ++k) cudaGraphLaunch(replay, stream);
    el::sync(options);
    CHECK(matches(y, own.expression(), 1e-4));
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

CASE("a long program is cut where the kernel's arguments are full") {
  constexpr auto centre_often = el::fuse([](auto x) {
    for (int k = 0; k < 44; ++k) x = el::tanh(x - el::mean(x)) + 1;
    return x;
  });
  const launch_log log = checked_launches(centre_often(random_tensor<float>(1, {300})));
  CHECK(log.are({"subprogram", "subprogram"}));
}

#ifdef EINLOOM_EMULATED

namespace emulator = el::emulator;

CASE("independent nests share the grid with no barrier between them") {
  constexpr auto gated = el::fuse([](auto x, auto first, auto second, auto last) {
    return el::tuple(el::tanh(el::matmul(x, first)), el::tanh(el::matmul(x, second)),
                     el::tanh(el::matmul(x, last)));
  });
  const problem own(40, 24, 100, 1);
  const auto e = gated(own.x, own.first, own.first.slice(el::_, el::_, el::range(0, 70)),
                       own.first.slice(el::_, el::_, el::range(3, 40)));
  el::cuda::tensor<float, 3> a, b, c;
  const launch_log log = counted_launches_of([&] { el::tie(a, b, c) = e; });
  CHECK(matches(el::tuple(a, b, c), e, 1e-4));
  if (CHECK(log.are({"subprogram"})))
    CHECK(log.all[0].counted.grid_barriers == 0 && log.all[0].blocks == 3 * (2 + 2 + 1));
}

CASE("the next nest's weights are fetched ahead") {
  const problem own(20, 8, 64, 64);
  const launch_log log = counted_launches_of([&] { el::eval(own.expression()); });
  const index_t lines = (((2 * 64 - 1) * own.second.strides()[1] + 64) * 4 + 127) / 128;
  if (!CHECK(log.are({"subprogram"}))) return;
  const note found("%d barriers, %d lines", static_cast<int>(log.all[0].counted.grid_barriers),
                   static_cast<int>(log.all[0].counted.prefetches));
  CHECK(log.all[0].counted.grid_barriers == 2);
  CHECK(log.all[0].counted.prefetches == lines);
}

CASE("the grid is what can be resident, and with none there are ordinary launches") {
  const fewer_multiprocessors small(2);
  const problem own(100, 8, 130, 24);
  for (const int registers : {255, 128, 600}) {
    emulator::settings().registers = registers;
    const launch_log log = checked_launches(own.expression());
    CHECK(registers == 600 ? log.all.size() == 3
                           : log.are({"subprogram"}) && log.all[0].blocks == 2 * (512 / registers));
  }
  emulator::settings() = {};
  emulator::fail_calls("cudaLaunchCooperativeKernel", cudaErrorCooperativeLaunchTooLarge);
  CHECK(checked_launches(own.expression()).are(3));
  emulator::fail_calls("cudaLaunchCooperativeKernel", cudaErrorLaunchFailure);
  CHECK(throws<el::cuda::error>("cudaLaunchCooperativeKernel of 4 blocks",
                                [&] { el::eval(own.expression()); }));
}

CASE("a large nest keeps its own kernel, and the others still share one") {
  const auto x = el::empty<float, el::device>(1, 1024, 4096),
             first = el::empty<float, el::device>(1, 4096, 1024),
             second = el::empty<float, el::device>(1, 1024, 16);
  emulator::settings().skips_kernels = true;
  const launch_log log = launches_of([&] { el::eval(classifier(x, first, second)); });
  emulator::settings().skips_kernels = false;
  CHECK(log.all.size() >= 2 && log.all[0].name == "simt_product_kernel" &&
        log.all.back().name == "subprogram_kernel");
}

#endif
