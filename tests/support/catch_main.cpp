// The entry point of every Catch2 program.

// A Catch2 built by g++ 13 or later leaves it to the runtime to construct the standard streams. Older
// runtimes do so only if the program includes this header.
#include <iostream>

#include <catch2/catch_session.hpp>

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
