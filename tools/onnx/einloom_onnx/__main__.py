"""`python -m einloom_onnx` is the command `einloom-onnx`."""

import sys

from .command import main

sys.exit(main())
