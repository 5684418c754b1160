#include "probes/record/environment.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "probes/record/settings.h"
#include "support/error.h"
#include "support/modules.h"
#include "support/text/plain_text.h"
#include "support/text/text.h"

namespace scalescope::record {
namespace {

constexpr std::array<const char*, 2> nvidia_variables{"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};

std::string_view value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace

bool records_cuda() {
#ifdef SCALESCOPE_HAVE_CUDA
  return true;
#else
  return false;
#endif
}

void set_variable(std::vector<std::string>& entries, std::string_view name, std::string_view value) {
  const std::string prefix = fmt::format("{}=", name);
  std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
  entries.push_back(fmt::format("{}{}", prefix, value));
}

Injection::Injection(const RecordOptions& options)
    : options_(options),
      library_(module_path("libscalescope_record.so")),
      marks_(library_.parent_path() / "python"),
      path_keeper_(module_path("libscalescope_python_path.so")) {
  for (const char* variable : {folder_variable, nvidia_variables[0], nvidia_variables[1]}) {
    if (value_of(variable).empty()) continue;
    throw InputError(fmt::format(
        "{} is set, so another tool is watching already; run outside it, or unset that", variable));
  }
  if (!records_cuda() && !options.python) {
    throw InputError(
        "this scalescope was built with no CUDA toolkit, so with --no-python there is nothing to record");
  }
  for (const std::filesystem::path& part : {library_, path_keeper_}) {
    if (!exists(part))
      throw RunError(fmt::format("{} is missing; keep bin/ and lib/ together", quote(part.native())));
  }
  if (options.python && library_.native().find(':') != std::string::npos) {
    throw InputError(
        fmt::format("PYTHONPATH cannot name a folder with a colon; move {}, or use `record --no-python`",
                    quote(library_.parent_path().native())));
  }
}

std::vector<std::string> Injection::environment(const std::filesystem::path& folder) const {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  const auto set = [&](std::string_view name, const auto& value) {
    set_variable(entries, name, fmt::to_string(value));
  };

  set(folder_variable, absolute(folder).native());
  set(library_variable, library_.native());
  const std::chrono::nanoseconds begin = std::chrono::system_clock::now().time_since_epoch() + options_.delay;
  if (options_.delay.count() > 0) set(begin_variable, begin.count());
  if (options_.duration) set(end_variable, (begin + *options_.duration).count());
  if (!options_.cuda_events) set(no_events_variable, 1);
  if (options_.keep_slow) set(keep_slow_variable, 1);
  if (options_.quota) {
    set(warm_up_variable, options_.quota->warm_up);
    set(steps_variable, options_.quota->steps);
  }
  if (records_cuda()) {
    for (const char* variable : nvidia_variables) set(variable, library_.native());
  }
  if (options_.python) {
    // An empty entry would put the working folder on the path.
    const std::string_view theirs = value_of("PYTHONPATH");
    set("PYTHONPATH", fmt::format("{}{}{}", marks_.native(), theirs.empty() ? "" : ":", theirs));
    // The loader would split the path at a space. Ours comes last, since an allocator must come first.
    if (const std::string_view preloaded = value_of("LD_PRELOAD");
        !plain::contains(path_keeper_.native(), " "))
      set("LD_PRELOAD",
          fmt::format("{}{}{}", preloaded, preloaded.empty() ? "" : ":", path_keeper_.native()));
  }
  return entries;
}

bool Injection::reaches(const std::vector<std::string>& environment) const {
  const auto has = [&](std::string_view name, const std::filesystem::path& part) {
    return std::ranges::any_of(environment, [&](const std::string& entry) {
      return entry.starts_with(name) && plain::contains(entry, part.native());
    });
  };
  return has(library_variable, library_) && (has("PYTHONPATH=", marks_) || has("LD_PRELOAD=", path_keeper_));
}

}  // namespace scalescope::record
