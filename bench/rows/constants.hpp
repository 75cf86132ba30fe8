// The scalars of the rows' formulas. driver/peers/constants.py has the same ones.
#pragma once

namespace bench {

inline constexpr double layer_norm_epsilon = 1e-5;

/// Adam's first step, whose bias corrections are `1 - decay`.
namespace adam {
inline constexpr double learning_rate = 0.05;
inline constexpr double mean_decay = 0.9;
inline constexpr double square_decay = 0.999;
inline constexpr double epsilon = 1e-8;

// As kernels use them, with the corrections folded in.
inline constexpr auto mean_kept = static_cast<float>(mean_decay);
inline constexpr auto mean_added = static_cast<float>(1 - mean_decay);
inline constexpr auto square_kept = static_cast<float>(square_decay);
inline constexpr auto square_added = static_cast<float>(1 - square_decay);
inline constexpr auto step = static_cast<float>(learning_rate / (1 - mean_decay));
inline constexpr float root_scale = 31.6227766F;  // 1 / sqrt(1 - square_decay)
inline constexpr auto root_offset = static_cast<float>(epsilon);
}  // namespace adam

inline constexpr float diffusion = 0.125F;
inline constexpr int time_steps = 8;
inline constexpr float harris_k = 0.04F;
inline constexpr float sharpening = 1.5F;
/// A Gaussian of deviation 1.5, from its centre outwards.
inline constexpr float gaussian[] = {0.270682F, 0.216745F, 0.111281F, 0.036633F};

/// The D2Q9 lattice: each direction's step along a row and across rows, and its weight.
namespace lattice {
inline constexpr int step_x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
inline constexpr int step_y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
inline constexpr float weight[] = {4.0F / 9,  1.0F / 9,  1.0F / 9,  1.0F / 9, 1.0F / 9,
                                   1.0F / 36, 1.0F / 36, 1.0F / 36, 1.0F / 36};
inline constexpr float relaxation = 1.25F;
}  // namespace lattice

}  // namespace bench
