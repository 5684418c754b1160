#include "reports/analysis/causes/shared/charge.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "reports/analysis/ledger/tally.h"
#include "reports/model/phrases.h"
#include "support/resources/bulk.h"

namespace scalescope::reports {
namespace {

/// A collective that is over this soon takes its latency, and has no room for waiting.
constexpr int64_t max_latency_ns = 50'000;

std::vector<size_t> losing_most(std::span<const double> lost_ns) {
  const double most_ns = std::ranges::max(lost_ns);
  std::vector<size_t> devices;
  for (size_t device = 0; device < lost_ns.size(); ++device) {
    if (lost_ns[device] > most_ns / 4) devices.push_back(device);
  }
  return devices;
}

}  // namespace

void Portion::add(const Ledger& ledger, size_t device, const Segment& segment, int64_t amount_ns) {
  const LedgerRow& row = ledger.devices()[device].totals;
  const SliceId slice = segment.idle() ? segment.blamed : segment.work;
  const double each_step_ns = static_cast<double>(amount_ns) / static_cast<double>(row.steps);
  step_ns[device] += each_step_ns;
  if (slice != no_id) name_ns[ledger.trace().name_id(slice)] += each_step_ns;
  if (longest && segment.duration_ns() <= longest->end_ns - longest->start_ns) return;
  longest_slice = slice;
  longest = TraceSpan{.rank = row.rank,
                      .device = row.device,
                      .start_ns = segment.start_ns,
                      .end_ns = segment.end_ns,
                      .name = slice == no_id ? "" : std::string(ledger.trace().name(slice))};
}

Portion Portion::of_each_device(size_t devices, const std::function<void(size_t, Portion&)>& of_device) {
  std::vector<Portion> parts(devices);
  for_each_in_parallel(devices, [&](size_t device) { of_device(device, parts[device]); });
  Portion all;
  const auto length_ns = [](const TraceSpan& span) { return span.end_ns - span.start_ns; };
  for (Portion& part : parts) {
    all.step_ns.merge(part.step_ns);
    for (const auto& [name, each_ns] : part.name_ns) all.name_ns[name] += each_ns;
    if (!part.longest || (all.longest && length_ns(*part.longest) <= length_ns(*all.longest))) continue;
    all.longest = std::move(part.longest);
    all.longest_slice = part.longest_slice;
  }
  return all;
}

double Portion::sum_ns() const {
  double sum = 0;
  for (const auto& [device, each_ns] : step_ns) sum += each_ns;
  return sum;
}

double Portion::ns() const {
  return step_ns.empty() ? 0 : sum_ns() / static_cast<double>(step_ns.size());
}

std::vector<std::pair<double, NameId>> Portion::ranked_names() const {
  std::vector<std::pair<double, NameId>> ranked;
  ranked.reserve(name_ns.size());
  for (const auto& [name, each_ns] : name_ns)
    ranked.emplace_back(each_ns / static_cast<double>(step_ns.size()), name);
  std::ranges::sort(ranked, std::greater());
  return ranked;
}

std::string Portion::top_names(const Trace& trace) const {
  const std::vector<std::pair<double, NameId>> ranked = ranked_names();
  if (ranked.empty()) return "unnamed work";
  std::string text = quoted_name(trace.names()[ranked[0].second]);
  if (ranked.size() > 1 && ranked[1].first * 20 >= ranked[0].first) {
    text += " and " + quoted_name(trace.names()[ranked[1].second]);
  }
  return text;
}

std::string Charge::device_name(size_t device) const {
  return reports::device_name(trace().info().source, ledger_.devices()[device].totals);
}

int64_t Charge::take(size_t device, size_t segment, int64_t limit_ns, Portion& portion) {
  const int64_t ns = std::min(unclaimed_[device][segment], limit_ns);
  if (ns <= 0) return 0;
  unclaimed_[device][segment] -= ns;
  taken_[device].push_back({segment, ns});
  taken_ns_[device] += ns;
  const Segment& whole = ledger_.devices()[device].segments[segment];
  if (ledger_.is_unsplit(whole) && trace().duration_ns(whole.work) > max_latency_ns)
    maybe_waiting_ns_[device] += ns;
  portion.add(ledger_, device, whole, ns);
  return ns;
}

int64_t Charge::take_alike(size_t device, std::span<const size_t> segments, int64_t limit_ns,
                           Portion& portion) {
  int64_t all_ns = 0;
  for (const size_t segment : segments) all_ns += unclaimed_[device][segment];
  const double part = limit_ns >= all_ns ? 1 : static_cast<double>(limit_ns) / static_cast<double>(all_ns);
  int64_t passed_ns = 0;
  int64_t taken_ns = 0;
  for (const size_t segment : segments) {
    passed_ns += unclaimed_[device][segment];
    taken_ns +=
        take(device, segment, std::llround(part * static_cast<double>(passed_ns)) - taken_ns, portion);
  }
  return taken_ns;
}

Portion Charge::take_gaps_in(Role role) {
  if (!ledger_.has_gaps_in(role)) return {};
  return take_all([&](const Segment& each) { return each.role == role; });
}

/// A segment in which one device waits for another, and some of which is unclaimed.
struct Charge::Wait {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t since_ns = 0;  // Losses count from here: the late device may still be finishing the step before.
  int64_t left_ns = 0;
  size_t device = 0;
  size_t segment = 0;
  size_t awaited = 0;
  int64_t own_loss_ns = 0;
  int64_t awaited_loss_ns = 0;
};

/// By device, then time.
std::vector<Charge::Wait> Charge::list_waits() const {
  const auto by_device = map_in_parallel(unclaimed_.size(), [&](size_t device) {
    const DeviceLedger& own = ledger_.devices()[device];
    std::vector<Wait> waits;
    for (size_t index = 0; index < own.segments.size() && own.totals.buckets_ns[Bucket::peer_wait] > 0;
         ++index) {
      const Segment& each = own.segments[index];
      if (each.bucket != Bucket::peer_wait || unclaimed_[device][index] == 0) continue;
      const int64_t since_ns = each.step == 0 ? INT64_MIN / 2 : own.step_bounds_ns[each.step - 1];
      if (const std::optional<size_t> awaited = ledger_.awaited_device(each))
        waits.push_back(
            {each.start_ns, each.end_ns, since_ns, unclaimed_[device][index], device, index, *awaited});
    }
    return waits;
  });
  std::vector<Wait> waits;
  for (const std::vector<Wait>& own : by_device) waits.insert(waits.end(), own.begin(), own.end());
  return waits;
}

void Charge::measure_direct_losses(std::span<Wait> waits) {
  std::vector<std::vector<Wait*>> awaiting(taken_.size());
  for (Wait& wait : waits) awaiting[wait.awaited].push_back(&wait);
  for_each_in_parallel(taken_.size(), [&](size_t device) {
    const std::span<const Segment> segments = ledger_.devices()[device].segments;
    const auto own = std::ranges::equal_range(waits, device, {}, &Wait::device);
    if (own.empty() && awaiting[device].empty()) return;
    if (!std::ranges::is_sorted(taken_[device], {}, &Taken::segment))
      std::ranges::sort(taken_[device], {}, &Taken::segment);
    Tally direct;
    direct.reserve(taken_[device].size());
    for (const auto& [segment, ns] : taken_[device])
      direct.add(segments[segment].start_ns, segments[segment].end_ns, ns);
    for (Wait& wait : own) wait.own_loss_ns = direct.between(wait.since_ns, wait.end_ns);
    for (Wait* wait : awaiting[device]) wait->awaited_loss_ns = direct.between(wait->since_ns, wait->end_ns);
  });
}

void Charge::take_waits_behind(Finding& finding) {
  if (empty()) return;
  std::vector<Wait> waits = list_waits();
  measure_direct_losses(waits);

  // In time order, so that a wait which is already charged counts as a loss in turn: that carries the
  // blame along chains of devices, and keeps one delay from being charged to two waits.
  std::ranges::stable_sort(waits, {}, &Wait::end_ns);
  std::vector<Tally> waited(taken_.size());
  std::vector<std::vector<Taken>> due(taken_.size());
  for (const Wait& wait : waits) {
    const auto waited_ns = [&](size_t each) { return waited[each].between(wait.since_ns, wait.end_ns); };
    const int64_t ns = std::min(wait.left_ns, wait.awaited_loss_ns + waited_ns(wait.awaited) -
                                                  wait.own_loss_ns - waited_ns(wait.device));
    if (ns <= 0) continue;
    waited[wait.device].add(wait.start_ns, wait.end_ns, ns);
    due[wait.device].push_back({wait.segment, ns});
  }
  const Portion portion = Portion::of_each_device(due.size(), [&](size_t device, Portion& part) {
    for (const auto& [segment, ns] : due[device]) take(device, segment, ns, part);
  });
  cite(finding, portion, "Devices that depend on a delayed one wait {} a step.",
       portion.figure("peer_wait_ns"));
}

double Charge::ns_per_step(size_t device) const {
  return static_cast<double>(taken_ns_[device]) / static_cast<double>(ledger_.devices()[device].totals.steps);
}

double Charge::mean_ns_per_step() const {
  double sum_ns = 0;
  for (size_t device = 0; device < taken_.size(); ++device) sum_ns += ns_per_step(device);
  return sum_ns / static_cast<double>(taken_.size());
}

double Charge::maybe_waiting_ns() const {
  double sum_ns = 0;
  for (size_t device = 0; device < taken_.size(); ++device)
    sum_ns += static_cast<double>(maybe_waiting_ns_[device]) /
              static_cast<double>(ledger_.devices()[device].totals.steps);
  return sum_ns / static_cast<double>(taken_.size());
}

bool Charge::empty() const {
  return std::ranges::all_of(taken_, [](const BulkVector<Taken>& each) { return each.empty(); });
}

Finding Charge::open_finding() const {
  std::vector<double> lost_ns(taken_.size());
  for (size_t device = 0; device < taken_.size(); ++device) lost_ns[device] = ns_per_step(device);
  return {.culprits = losing_most(lost_ns)};
}

Finding Charge::open_phase_finding() const {
  std::vector<double> lost_ns(taken_.size());
  for (size_t device = 0; device < taken_.size(); ++device) {
    const DeviceLedger& own = ledger_.devices()[device];
    for (const auto& [index, ns] : taken_[device]) {
      if (own.segments[index].bucket != Bucket::peer_wait)
        lost_ns[device] += static_cast<double>(ns) / static_cast<double>(own.totals.steps);
    }
  }
  return std::ranges::max(lost_ns) > 0 ? Finding{.culprits = losing_most(lost_ns)} : open_finding();
}

bool transfer_includes_waiting(const Ledger& ledger) {
  if (std::ranges::count(ledger.graph().collectives(), no_id, &CollectiveNode::last) == 0) return false;
  return any_segment(ledger, [&](const Segment& each) { return ledger.is_unsplit(each); });
}

bool in_phase(const Ledger& ledger, const Segment& segment, Role phase) {
  return segment.role == phase ||
         (segment.state != DeviceState::unissued && ledger.issuing_phase(segment.work) == phase);
}

std::vector<bool> slices_within(const Trace& trace, Role role) {
  std::vector<bool> inside(trace.slice_count());
  if (!trace.mentions(&Meaning::role, role)) return inside;
  for (SliceId slice = 0; slice < trace.slice_count(); ++slice) {
    if (trace.kind(slice) == SliceKind::step || trace.kind(slice) == SliceKind::warmup_step) continue;
    const SliceId parent = trace.parent(slice);
    inside[slice] = trace.meaning(slice).role == role || (parent != no_id && inside[parent]);
  }
  return inside;
}

SliceId host_slice_of(const Ledger& ledger, const Segment& segment) {
  if (segment.state != DeviceState::unissued)
    return segment.work == no_id ? no_id : ledger.graph().issuer(segment.work);
  return segment.blamed == no_id || is_device_work(ledger.trace().kind(segment.blamed)) ? no_id
                                                                                        : segment.blamed;
}

bool is_launching(const Trace& trace, Bucket bucket, Role role, SliceId host_slice) {
  return bucket == Bucket::launch ||
         (bucket == Bucket::host && role == Role::none && trace.duration_ns(host_slice) <= max_pause_ns);
}

bool waits_for_launch(const Ledger& ledger, const Segment& gap) {
  if (!gap.idle() || gap.work == no_id || ledger.graph().issuer(gap.work) == no_id) return false;
  // A long gap that is blamed on a brief call holds a run of them.
  const bool brief_calls = gap.state == DeviceState::unissued && gap.blamed != no_id &&
                           ledger.trace().duration_ns(gap.blamed) <= max_launch_gap_ns;
  if (gap.duration_ns() > max_launch_gap_ns && !brief_calls) return false;
  if (gap.state == DeviceState::queued) {
    // Work that stays queued long after its launch waits for something unrecorded, and not for the host.
    const int64_t launched_ns = ledger.trace().end_ns(ledger.graph().issuer(gap.work));
    return gap.bucket == Bucket::launch && gap.end_ns - std::max(gap.start_ns, launched_ns) <= max_pause_ns;
  }
  return is_launching(ledger.trace(), gap.bucket, gap.role, gap.blamed);
}

double reads_per_step(const Ledger& ledger) {
  return sum_per_step(
      ledger, [&](SliceId work) { return ledger.trace().detail(work).copy == CopyKind::device_to_host; });
}

TraceSpan place_of(const Trace& trace, SliceId slice) {
  return {.rank = trace.track(slice).rank,
          .device = trace.track(slice).device,
          .start_ns = trace.start_ns(slice),
          .end_ns = trace.end_ns(slice),
          .name = std::string(trace.name(slice))};
}

bool crosses_to_host(const Trace& trace, SliceId work) {
  const CopyKind kind = trace.detail(work).copy;
  return kind == CopyKind::host_to_device || kind == CopyKind::device_to_host;
}

bool is_host_copy(const Trace& trace, const Segment& segment) {
  return segment.bucket == Bucket::copy && crosses_to_host(trace, segment.work);
}

Finding stall_finding(const Portion& idle, Charge& charge) {
  Finding finding = charge.open_finding();
  cite(finding, idle, "The device idles {} a step while the host is in {}.", idle.figure("idle_ns"),
       idle.top_names(charge.trace()));
  if (const auto names = idle.ranked_names(); !names.empty() && names[0].first < 0.95 * idle.ns()) {
    say(finding, "{} alone holds {} of that.", quoted_name(charge.trace().names()[names[0].second]),
        Figure("costliest_name_ns", names[0].first));
  }
  charge.take_waits_behind(finding);
  return finding;
}

}  // namespace scalescope::reports
