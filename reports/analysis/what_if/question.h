#pragma once

// A user's own what-if, such as "kernels=2x+input=free". docs/reference/what-if.md has the syntax.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reports/analysis/causes/causes.h"
#include "reports/model/report.h"
#include "trace/hardware/hardware.h"

namespace scalescope::reports {

struct Question {
  std::string text;  // Without its devices.
  // What each part's time is multiplied by.
  double link = 1;
  double copies = 1;
  double kernels = 1;
  double host = 1;
  double input = 1;
  std::vector<const Cause*> removed;
  std::vector<std::string> skipped;  // Parts of names.
  std::vector<int32_t> devices;      // To project onto; empty for the trace's own.
};

/// Throws InputError, with the nearest choice.
Question parse_question(std::string_view text);

/// The machine and the job that a projection needs to know about.
struct Target {
  Hardware hardware;
  double gradient_bytes = 0;  // 0 if not given, which a trace of several devices may make up for.
};

/// One prediction for each question, or for each of its device counts, which need a target. `run` is the
/// ledger's, explained. Throws InputError for a question about something that the trace lacks.
std::vector<Prediction> answer(const Ledger& ledger, const Run& run, std::span<const Question> questions,
                               const std::optional<Target>& target = {});

}  // namespace scalescope::reports
