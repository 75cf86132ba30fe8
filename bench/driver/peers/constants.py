"""The scalars of the rows' formulas, as in rows/constants.hpp."""

import math

LAYER_NORM_EPSILON = 1e-5

LEARNING_RATE = 0.05
MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
ADAM_EPSILON = 1e-8
# With the bias corrections of the first step folded in.
STEP = LEARNING_RATE / (1 - MEAN_DECAY)
ROOT_SCALE = 1 / math.sqrt(1 - SQUARE_DECAY)

DIFFUSION = 0.125
TIME_STEPS = 8
HARRIS_K = 0.04
SHARPENING = 1.5
GAUSSIAN = (0.270682, 0.216745, 0.111281, 0.036633)

# The D2Q9 lattice: each direction's step along a row and across rows, and its weight.
STEP_X = (0, 1, 0, -1, 0, 1, -1, -1, 1)
STEP_Y = (0, 0, 1, 0, -1, 1, 1, -1, -1)
WEIGHTS = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)
RELAXATION = 1.25
