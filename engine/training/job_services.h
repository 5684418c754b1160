#pragma once

#include <filesystem>
#include <optional>

#include "engine/backends/backend.h"
#include "engine/data/dataset.h"
#include "engine/planner/job.h"
#include "engine/summary/event_file.h"
#include "engine/training/batch_loader.h"

namespace scalescope::engine {

/// Feeds a job from a data set, and writes its summaries. The job and the data must outlive it.
class JobServices final : public HostServices {
 public:
  /// `summary_folder` is made only if the job logs summaries.
  JobServices(const Job& job, const Plan& plan, const Dataset& data,
              const std::filesystem::path& summary_folder, const std::atomic<bool>* stop);

  void load_batch(const LoadBatch& task, const MemoryView& memory) override;
  void write_summaries(const WriteSummaries& task, const MemoryView& memory) override;

 private:
  const Job& job_;
  BatchLoader loader_;
  std::optional<EventFile> events_;
};

}  // namespace scalescope::engine
