"""The driver of the GPU benchmarks: their times on a GPU, and their counts on the emulator."""
