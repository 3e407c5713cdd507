#include "backend/cuda/jit/background.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "backend/cuda/jit/compiler.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace voxmill::internal::backend::jit {
namespace {

namespace fs = std::filesystem;

// As the programs, the Python package and the library are installed. Empty if there is none.
fs::path find_program() {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(&find_program), &found);
  std::error_code ignored;
  const bool is_library =
      fs::path(found.dli_fname).filename().native().find(".so") != std::string::npos;
  const fs::path folder =
      fs::canonical(is_library ? found.dli_fname : "/proc/self/exe", ignored).parent_path();
  for (const char* name : {"voxmill", "bin/voxmill", "../bin/voxmill"}) {
    if (!folder.empty() && fs::is_regular_file(folder / name, ignored)) return folder / name;
  }
  return {};
}

bool run_quietly(std::vector<std::string> words) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  pid_t child = 0;
  const int failure = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (failure == 0) waitpid(child, &status, 0);
  return failure == 0 && status == 0;
}

// Whoever reads a pipe of the parent's would otherwise wait for this process too.
void close_inherited_files() {
  std::vector<int> open;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd"))
    open.push_back(std::stoi(entry.path().filename()));
  for (const int number : open) {
    if (number > STDERR_FILENO) close(number);
  }
}

void compile_all(const std::vector<std::string>& sources, int architecture,
                 const DiskCache& cache) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < sources.size(); i = next++) {
      try {
        const std::string code = cache.find(sources[i]) ? "" : compile(sources[i], architecture);
        if (cache.forget_wish(sources[i]) && !code.empty()) cache.add(sources[i], code);
      } catch (const Error&) {
        // The general kernel goes on serving, and a prepared operation would report the cause.
        cache.forget_wish(sources[i]);
      }
    }
  };
  std::vector<std::jthread> threads(static_cast<std::size_t>(std::min(8, thread_count())));
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

}  // namespace

bool BackgroundCompiler::take(const std::string& source, const DiskCache& cache) {
  static const fs::path program = find_program();
  const auto is_starting = [&] {
    return started_.valid() &&
           started_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  };
  const bool has_failed = started_.valid() && !is_starting() && !started_.get();
  if (program.empty() || has_failed || !cache.wish(source)) return false;
  if (is_starting()) return true;
  started_ = std::async(std::launch::async, run_quietly,
                        std::vector<std::string>{program, std::string(command),
                                                 std::to_string(architecture_), compiler_file()});
  return true;
}

int BackgroundCompiler::serve(std::span<char*> arguments) {
  const auto number = arguments.size() == 2 ? parse_integer(arguments[0]) : std::nullopt;
  // The parent may have its NVRTC from a place that this program does not search.
  if (!number || dlopen(arguments[1], RTLD_LAZY) == nullptr) return 1;
  close_inherited_files();
  if (daemon(0, 0) != 0) return 1;
  setpriority(PRIO_PROCESS, 0, 19);
  const auto architecture = static_cast<int>(*number);
  const DiskCache cache(DiskCache::usual_folder(), toolchain(architecture));
  const int lock = open(cache.wish_folder().c_str(), O_RDONLY);
  // Looking again without the lock catches a wish whose own process found the lock taken.
  std::vector<std::string> done;
  for (auto sources = cache.wishes(); !sources.empty() && sources != done;
       sources = cache.wishes()) {
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) break;
    // The rest of the same job's kernels follow within moments.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    done = cache.wishes();
    compile_all(done, architecture, cache);
    flock(lock, LOCK_UN);
  }
  return 0;
}

}  // namespace voxmill::internal::backend::jit
