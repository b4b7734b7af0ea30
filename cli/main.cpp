#include "cli/commands.hpp"

int main(int argc, char** argv) { return sennit::cli::run(argc, argv); }
