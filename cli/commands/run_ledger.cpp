#include "cli/commands/run_ledger.h"

#include <fmt/format.h>

#include "cli/terminal/output.h"
#include "cli/terminal/reading_progress.h"
#include "support/error.h"

namespace scalescope::cli {

std::unique_ptr<const RunLedger> open_ledger(const Results& results, size_t run,
                                             std::string_view consequence) {
  try {
    const ReadingProgress progress;
    const std::shared_ptr<const Trace> trace = results.open_trace(run);
    // A ledger refers to its own parts, so it is made in place.
    return std::unique_ptr<const RunLedger>(
        new RunLedger{trace, reports::Ledger(*trace, results.report().runs[run].devices)});
  } catch (const InputError& error) {
    tell(fmt::format("{}: {}", consequence, error.what()));
    return nullptr;
  }
}

}  // namespace scalescope::cli
