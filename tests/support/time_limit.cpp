#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

// A test that never ends would otherwise hold up all the rest.

namespace {

class TimeLimit final : public ::testing::EmptyTestEventListener {
 public:
  void OnTestStart(const ::testing::TestInfo& test) override {
    running = std::string(test.test_suite_name()) + "." + test.name() + " ran out of time\n";
    std::signal(SIGALRM, [](int) {
      _exit(write(STDERR_FILENO, running.data(), running.size()) < 0 ? 2 : 1);
    });
    alarm(seconds);
  }
  void OnTestEnd(const ::testing::TestInfo&) override { alarm(0); }

 private:
  static constexpr unsigned seconds = 300;
  static inline std::string running;
};

const bool listening =
    (::testing::UnitTest::GetInstance()->listeners().Append(new TimeLimit), true);

}  // namespace
