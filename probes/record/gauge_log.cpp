#include "probes/record/gauge_log.h"

#include <optional>

#include "probes/nvml/sampler.h"
#include "probes/record/process_file.h"

namespace scalescope::record {

struct GaugeLog::State {
  nvml::Sampler sampler;
  std::optional<ProcessFile> file;
};

GaugeLog::GaugeLog(const std::filesystem::path& folder) : state_(std::make_unique<State>()) {
  if (state_->sampler.uuids().empty()) return;
  ScopeWriter& writer = state_->file.emplace(folder.native(), "gauges").writer();
  int32_t index = 0;
  for (const std::string& uuid : state_->sampler.uuids()) writer.add_device({.index = index++, .uuid = uuid});
  write_new_samples();
}

GaugeLog::~GaugeLog() = default;

void GaugeLog::write_new_samples() {
  if (!state_->file) return;
  ScopeWriter& writer = state_->file->writer();
  for (const nvml::Sample& sample : state_->sampler.take())
    writer.add_counter({0, sample.gpu, writer.intern(sample.name), sample.time_ns, sample.value});
  writer.flush();
}

void GaugeLog::finish() {
  write_new_samples();
  if (state_->file) state_->file->writer().finish();
}

}  // namespace scalescope::record
