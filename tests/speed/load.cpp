// Loads a volume, and prints the seconds that took and the process's peak memory in KiB.
#include <chrono>
#include <cstdio>
#include <fstream>

#include "io/io.hpp"

int main(int argc, char** argv) {
  using namespace voxmill::internal::io;
  try {
    if (argc != 2) throw Error("usage: voxmill-load FILE");
    Monitor monitor;
    const auto start = std::chrono::steady_clock::now();
    const Volume volume = read_volume(argv[1], {}, monitor);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    // getrusage would count the peak of the process that started this one.
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") continue;
    status >> word;
    fmt::print("{} {}\n", taken.count(), word);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
