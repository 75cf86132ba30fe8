# Cross-compiles for 64-bit Arm with Debian's g++, and runs the programs under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
# Silences notes on a change of calling convention in GCC 10.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
# A Catch2 installed on this machine is for the wrong processor.
set(CMAKE_DISABLE_FIND_PACKAGE_Catch2 ON)
