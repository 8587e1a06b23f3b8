#include "ingot/testing.h"

// This has a file to itself, so that a program with its own main does not link it.
int main(int argc, char** argv) { return ingot::testing::run(argc, argv); }
