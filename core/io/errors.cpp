#include "io/errors.hpp"

#include "base/text.hpp"

namespace voxmill::internal::io {

void naming_errors(std::string_view verb, const std::filesystem::path& path,
                   const std::function<void()>& work) {
  const auto named = [&](std::string_view cause) {
    return fmt::format("cannot {} '{}': {}", verb, path.native(), cause);
  };
  try {
    work();
  } catch (const Cancelled&) {
    throw;
  } catch (const OutOfMemory& error) {
    throw OutOfMemory("{}", named(error.what()));
  } catch (const NoSuchFile& error) {
    throw NoSuchFile("{}", named(error.what()));
  } catch (const SeveralSeries& error) {
    throw SeveralSeries(named(error.what()), error.count);
  } catch (const UsageError& error) {
    throw UsageError("{}", named(error.what()));
  } catch (const Error& error) {
    throw Error("{}", named(error.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    const std::string message = named(to_lower(error.code().message()));
    if (error.code() == std::errc::filename_too_long) throw NoSuchFile("{}", message);
    throw Error("{}", message);
  }
}

}  // namespace voxmill::internal::io
