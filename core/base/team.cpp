#include "base/team.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace voxmill::internal::base {

std::vector<std::string> Team::together(std::string_view purpose,
                                        const std::function<std::string()>& work) {
  const std::string heading = fmt::format("+{}\n", purpose);
  std::string mine;
  std::exception_ptr failure;
  try {
    mine = heading + work();
  } catch (const Cancelled&) {
    mine = "!";
  } catch (const std::exception& error) {
    mine = std::string("-") + error.what();
    failure = std::current_exception();
  }
  std::vector<std::string> said = exchange(mine);
  has_failed_together_ = true;
  if (std::ranges::count(said, "!") > 0) throw Cancelled();
  if (failure) std::rethrow_exception(failure);
  for (const std::string& text : said) {
    if (text.starts_with('-')) throw Error("{}", text.substr(1));
  }
  for (std::string& text : said) {
    if (!text.starts_with(heading)) {
      throw Error("the ranks or devices disagree on {}. Give them all one kind of device",
                  purpose.substr(0, purpose.find(':')));
    }
    text.erase(0, heading.size());
  }
  has_failed_together_ = false;
  return said;
}

void Team::in_step(const std::function<void()>& work) {
  has_failed_together_ = false;
  std::exception_ptr failure;
  try {
    work();
  } catch (const std::exception&) {
    if (has_failed_together_) throw;
    failure = std::current_exception();
  }
  together("when the work ends", [&] {
    if (failure) std::rethrow_exception(failure);
    return "";
  });
}

std::vector<std::vector<double>> Team::gather(std::span<const double> mine) {
  std::vector<std::vector<double>> numbers;
  for (const std::string& bytes : together("what to add up", [&] {
         return std::string(reinterpret_cast<const char*>(mine.data()), mine.size_bytes());
       })) {
    std::vector<double>& theirs = numbers.emplace_back(bytes.size() / sizeof(double));
    std::ranges::copy(bytes, reinterpret_cast<char*>(theirs.data()));
  }
  return numbers;
}

}  // namespace voxmill::internal::base
