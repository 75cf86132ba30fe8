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
