#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/analysis/replay/replay.h"
#include "reports/analysis/what_if/projection.h"
#include "reports/analysis/what_if/question.h"
#include "reports/analysis/what_if/resizing.h"
#include "reports/model/damage.h"
#include "reports/model/phrases.h"
#include "support/error.h"
#include "support/text/suggest.h"
#include "support/text/text.h"

namespace scalescope::reports {
namespace {

void scale_device_parts(Edit& edit, const Question& question) {
  const Trace& trace = edit.graph().trace();
  edit.scale_work([&](SliceId work) { return trace.kind(work) == SliceKind::kernel; }, question.kernels);
  edit.scale_work([&](SliceId work) { return crosses_to_host(trace, work); }, question.copies);
  edit.scale_work(
      [&](SliceId work) {
        return trace.kind(work) == SliceKind::collective || trace.detail(work).copy == CopyKind::peer;
      },
      question.link);
}

void scale_input(Edit& edit, double factor) {
  const ReplayGraph& graph = edit.graph();
  edit.scale_host([](const Activity& each) { return each.bucket == Bucket::input; }, factor);
  edit.scale_unseen_loaders(factor);
  std::set<TrackId> loaders;
  for (const GraphPart& part : graph.parts()) {
    for (const TaskLink& link : part.links) {
      const Role phase =
          link.kind == DependencyKind::loader ? graph.ledger().threads().phase_of(link.waiter) : Role::none;
      if (phase == Role::input && link.lag_ns == 0) loaders.insert(graph.track_of(link.from));
    }
  }
  for (const TrackId loader : loaders) edit.scale_thread(loader, factor);
}

/// Removes the work of this name, and the host's operators and ranges of this name with all that they issue.
void skip(Edit& edit, const std::string& part) {
  const Trace& trace = edit.graph().trace();
  std::vector<bool> named;
  for (const std::string& name : trace.names()) named.push_back(name.find(part) != std::string::npos);
  if (std::ranges::count(named, true) == 0) {
    throw InputError(fmt::format("nothing in the trace has {} in its name{}", quote(part),
                                 nearest_clause(part, {trace.names().begin(), trace.names().end()})));
  }
  // A parent comes before its children, and a rank's threads before its streams.
  std::vector<bool> skipped(trace.slice_count());
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    const SliceId owner = is_device_work(trace.kind(slice)) ? trace.launch(slice) : trace.parent(slice);
    skipped[slice] = named[trace.name_id(slice)] || (owner != no_id && skipped[owner]);
  }
  edit.scale_work([&](SliceId work) { return skipped[work]; }, 0);
  edit.scale_host([&](const Activity& each) { return each.slice != no_id && skipped[each.slice]; }, 0);
  edit.drop_links([&](const TaskLink& link) { return link.holds_thread() && skipped[link.waiter]; });
}

void remove_asked_cause(Edit& edit, const Run& run, const Cause& cause) {
  const auto finding = std::ranges::find(run.findings, cause.name, &Finding::cause);
  const bool found = finding != run.findings.end();
  if (!found && cause.needs_culprits)
    throw InputError(fmt::format("this run has no {} to remove", cause.name));
  if (cause.remove == nullptr || !cause.remove(edit, found ? finding->culprits : std::span<const size_t>()))
    throw InputError(
        fmt::format("a replay of this run cannot remove {}; rerun the job with the fix", cause.name));
}

Edit edit_for(const ReplayGraph& graph, const Run& run, const Question& question) {
  Edit edit(graph);
  scale_device_parts(edit, question);
  edit.scale_host([](const Activity& each) { return each.bucket != Bucket::input; }, question.host);
  scale_input(edit, question.input);
  if (question.input == 0) causes::input_bound.remove(edit, {});
  for (const Cause* cause : question.removed) remove_asked_cause(edit, run, *cause);
  for (const std::string& part : question.skipped) skip(edit, part);
  return edit;
}

/// Whether an edit rescales collectives whose time may be waiting, in a run where that is a finding's doubt.
bool rescales_waiting(const Edit& edit, const Run& run) {
  if (std::ranges::none_of(run.findings, depends_on_unseen_ranks)) return false;
  const Edit unedited(edit.graph());
  return std::ranges::any_of(edit.graph().ledger().graph().collectives(), [&](const CollectiveNode& each) {
    return each.last == no_id && edit.work_ns(each.members.front()) != unedited.work_ns(each.members.front());
  });
}

/// Why no figure would be sound; empty if one is.
std::string reason_to_withhold(const Edit& edit, const Run& run) {
  if (is_damaged(run)) return "The recording is damaged, so nothing is replayed.";
  if (!rescales_waiting(edit, run)) return "";
  return "The collectives' time may be waiting for a late rank, which no faster transfer shortens. That "
         "needs "
         "all ranks, with their collectives matched.";
}

std::string reason_not_to_project(const Hardware& hardware, int32_t devices) {
  if (hardware.network_gbs > 0 || devices <= hardware.devices_per_node) return "";
  return fmt::format(
      "The machine holds {} and has no network. For more, give --hardware network_gbs=GB_PER_S, or "
      "devices_per_node=N for a larger machine.",
      counted(std::llround(hardware.devices_per_node), "GPU"));
}

}  // namespace

std::vector<Prediction> answer(const Ledger& ledger, const Run& run, std::span<const Question> questions,
                               const std::optional<Target>& target) {
  const ReplayGraph graph(ledger);
  const std::optional<double> before_ns = predict_step_ns(Edit(graph));
  std::vector<Prediction> predictions;
  const auto add = [&](Prediction prediction, const std::optional<StepRange>& after) {
    if (before_ns && after && prediction.withheld.empty()) {
      const double work_ns = *before_ns * prediction.devices / run.devices;
      prediction.step_ns = after->likely_ns;
      prediction.speedup = work_ns / after->likely_ns;
      if (!prediction.hardware.empty())
        prediction.range = Interval{work_ns / after->longest_ns, work_ns / after->shortest_ns};
    }
    predictions.push_back(std::move(prediction));
  };
  for (const Question& question : questions) {
    const Edit edit = edit_for(graph, run, question);
    const std::string withheld = reason_to_withhold(edit, run);
    if (question.devices.empty()) {
      const std::optional<double> ns = predict_step_ns(edit);
      add({.question = question.text, .devices = run.devices, .withheld = withheld},
          ns ? std::optional(StepRange{*ns, *ns, *ns}) : std::nullopt);
      continue;
    }
    if (!target) throw InputError("a projection needs a hardware profile");
    std::optional<Projection> from_one;
    std::optional<Resizing> from_several;
    if (ledger.job_devices() == 1) {
      from_one.emplace(edit, *target, question.link);
    } else {
      from_several.emplace(edit, run, *target, question.link);
    }
    for (const int32_t devices : question.devices) {
      std::string objection = withheld.empty() && from_several ? from_several->objection(devices) : withheld;
      if (objection.empty()) objection = reason_not_to_project(target->hardware, devices);
      add({.question =
               fmt::format("devices={}{}{}", devices, question.text.empty() ? "" : "+", question.text),
           .devices = devices,
           .hardware = target->hardware.name.empty() ? "the profile" : target->hardware.name,
           .withheld = objection},
          from_one ? from_one->onto(devices) : from_several->onto(devices));
    }
  }
  return predictions;
}

}  // namespace scalescope::reports
