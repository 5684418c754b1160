#include "support/resources/settings.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <thread>

#include "support/error.h"
#include "support/text/text.h"

namespace scalescope {
namespace {

constexpr size_t default_memory_megabytes = 600;

std::optional<size_t> number_in_variable(const char* name, size_t most) {
  const char* stated = std::getenv(name);
  if (stated == nullptr || *stated == 0) return std::nullopt;
  const std::string_view text = stated;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < 1 || number > most) {
    throw InputError(fmt::format("{} is {}; expected a whole number from 1 to {}", name, quote(text),
                                 format_count(static_cast<int64_t>(most))));
  }
  return number;
}

}  // namespace

size_t thread_count() {
  if (const std::optional<size_t> stated = number_in_variable("SCALESCOPE_THREADS", 1024)) return *stated;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0)
    return std::max(std::thread::hardware_concurrency(), 1U);
  return static_cast<size_t>(CPU_COUNT(&cores));
}

size_t bulk_memory_bytes() {
  return number_in_variable("SCALESCOPE_MEMORY_MB", 100'000'000).value_or(default_memory_megabytes) *
         1'000'000;
}

}  // namespace scalescope
