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

}  // namespace bench
