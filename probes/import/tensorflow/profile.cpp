#include "probes/import/tensorflow/profile.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <set>
#include <utility>

#include "support/text/text.h"
#include "trace/names/names.h"

namespace scalescope::tensorflow {
namespace {

/// In the year 2001. Earlier times are counted from the start of the profile.
constexpr int64_t min_epoch_ns = 1'000'000'000'000'000'000;

SliceKind host_kind_of(const Event& event, bool in_jax) {
  if (event.correlation != 0) return SliceKind::call;
  switch (event.part) {
    case RuntimePart::frame: return SliceKind::frame;
    case RuntimePart::annotation:
    case RuntimePart::dispatch: return SliceKind::range;
    // JAX launches a function's kernels from within its call.
    case RuntimePart::function: return in_jax ? SliceKind::op : SliceKind::range;
    default: return SliceKind::op;
  }
}

}  // namespace

NameId EventNames::intern(std::string_view name) {
  const NameId id = records_.intern(name);
  if (id == texts_.size()) {
    texts_.emplace_back(name);
    const Meaning meaning = records_.meaning(id, SliceKind::op);
    parts_.push_back(part_of(name, meaning));
    chores_.push_back(meaning.role == Role::summary || meaning.role == Role::checkpoint);
    any_from_jax_ = any_from_jax_ || meaning.framework == Framework::jax;
  }
  return id;
}

void Profile::note_memory(const Stats& stats) {
  const std::string_view allocator = stats.text(Stat::allocator);  // "GPU_4_bfc"
  const int64_t index = allocator.starts_with("GPU_") ? leading_number(allocator.substr(4)) : -1;
  if (index < 0 || index > std::numeric_limits<int32_t>::max()) return;
  int64_t& peak = devices_[static_cast<int32_t>(index)].peak_memory_bytes;
  peak = std::max(peak, stats.number(Stat::peak_bytes).value_or(0));
}

void Profile::add_event(Line& line, NameId name, std::optional<int64_t> start_ns,
                        std::optional<int64_t> duration_ns, const Stats& stats) {
  if (names_.part(name) == RuntimePart::instant) return note_memory(stats);
  int64_t end_ns = 0;
  if (!start_ns || !duration_ns || __builtin_add_overflow(*start_ns, *duration_ns, &end_ns) ||
      *start_ns < -max_time_ns || end_ns > max_time_ns) {
    return records_.note(Defect::malformed_event);
  }
  if (*duration_ns < 0) return records_.note(Defect::negative_duration);
  if (++event_count_ > max_slices)
    throw InputError(fmt::format("a trace holds at most {} events", format_count(max_slices)));
  // Later versions moved what is executed out of the name.
  if (stats.has(Stat::eager_op) && names_.text(name) == "EagerExecute")
    name = intern(fmt::format("EagerExecute: {}", stats.text(Stat::eager_op)));

  const bool allocates = is_memory_event(names_.text(name)) || stats.has(Stat::allocation_details);
  const bool is_users = names_.part(name) == RuntimePart::annotation && stats.number(Stat::root) > 0;
  Event event{.start_ns = *start_ns,
              .end_ns = end_ns,
              .group = stats.number(Stat::group).value_or(-1),
              .run = stats.number(Stat::run).value_or(0),
              .name = name,
              .correlation = static_cast<uint32_t>(stats.number(Stat::correlation).value_or(0)),
              .part = allocates ? RuntimePart::instant : names_.part(name),
              .marked = is_users || stats.has(Stat::step_number) || names_.text(name) == "TraceContext"};
  if (stats.has(Stat::kernel_details)) {
    event.blocks = blocks_in(stats.text(Stat::kernel_details));
    event.kind = SliceKind::kernel;
  } else if (const bool copies = stats.has(Stat::copy_details); copies || stats.has(Stat::memset_details)) {
    event.kind = copies ? SliceKind::copy : SliceKind::memset;
    event.transfer = static_cast<uint32_t>(transfers_.size());
    transfers_.emplace_back(stats.text(copies ? Stat::copy_details : Stat::memset_details).substr(0, 200));
  }
  earliest_ns_ = std::min(earliest_ns_, event.start_ns);
  line.events.push_back(event);
}

void Profile::add_line(Line line) {
  if (line.events.empty()) return;
  const LineLocation place = locate_line(line.plane, line.name);
  if (place.kind == LineLocation::stream || place.kind == LineLocation::all_streams) {
    std::erase_if(line.events, [](const Event& event) { return event.part == RuntimePart::instant; });
    if (!line.events.empty()) streams_.push_back({place, std::move(line)});
  } else if (place.kind == LineLocation::steps) {
    device_steps_.insert(device_steps_.end(), line.events.begin(), line.events.end());
  } else if (place.kind == LineLocation::other_device) {
    records_.note(Defect::unknown_event, std::ssize(line.events));
  } else if (place.kind == LineLocation::thread) {
    const bool background = kind_of_thread(line.name) == TrackKind::background_thread;
    const auto [known, added] = thread_places_.try_emplace(line.id, threads_.size());
    if (added) {
      threads_.push_back({line.name, background, std::move(line.events), place.launches});
    } else {
      HostThreadEvents& thread = threads_[known->second];
      if (background) thread.background = true;
      if (thread.name.empty() || thread.name.starts_with("Host Threads")) thread.name = line.name;
      thread.events.insert(thread.events.end(), line.events.begin(), line.events.end());
    }
  }
}

void Profile::add_plane(std::string_view name, const Stats& stats) {
  if (stats.has(Stat::origin_ns)) origin_ns_ = stats.number(Stat::origin_ns);
  const int32_t index = locate_line(name, "").device;
  if (index < 0) return;
  visible_.insert(index);
  Device& device = devices_[index];
  device.name = printable(stats.text(Stat::gpu_name));
  device.multiprocessors = static_cast<int32_t>(std::clamp<int64_t>(
      stats.number(Stat::multiprocessors).value_or(0), 0, std::numeric_limits<int32_t>::max()));
  device.memory_bytes = std::max<int64_t>(stats.number(Stat::memory_bytes).value_or(0), 0);
}

/// Every visible GPU gets a plane, so an empty one does not prove that the job meant to use it.
void Profile::note_idle_gpus() {
  std::set<int32_t> idle = visible_;
  for (const Stream& stream : streams_) idle.erase(stream.place.device);
  if (idle.empty() || streams_.empty()) return;
  records_.remark(
      fmt::format("Of {} visible GPUs, {} show{} no work ({}); if they are the job's, give `explain "
                  "--devices` to count them.",
                  visible_.size(), idle.size(), idle.size() == 1 ? "s" : "",
                  printable(fmt::format("{}", fmt::join(idle, ", ")), 40)));
}

/// TensorFlow 1 records no launches, but lists each of a GPU's operators twice: as the host issues it, and on
/// a stream. The two share the name of their node, which comes before the first colon.
void Profile::link_timeline_launches() {
  const auto node_of = [&](const Event& event) {
    const std::string_view name = names_.text(event.name);
    return name.substr(0, name.find(':'));
  };
  std::map<std::string_view, std::map<int64_t, Event*>> launches;  // By node, then start.
  for (HostThreadEvents& thread : threads_) {
    if (!thread.launches) continue;
    for (Event& event : thread.events) {
      if (event.part == RuntimePart::graph_op) launches[node_of(event)][event.start_ns] = &event;
    }
  }
  if (launches.empty()) return;
  uint32_t correlation = 0;
  for (Stream& stream : streams_) {
    for (Event& work : stream.line.events) {
      const auto node = launches.find(node_of(work));
      if (work.correlation != 0 || node == launches.end() || node->second.begin()->first > work.start_ns)
        continue;
      Event& launch = *std::prev(node->second.upper_bound(work.start_ns))->second;
      if (launch.correlation == 0) launch.correlation = ++correlation;
      work.correlation = launch.correlation;
    }
  }
}

void Profile::emit_streams() {
  std::set<int32_t> itemized;
  for (const Stream& stream : streams_) {
    if (stream.place.kind == LineLocation::stream) itemized.insert(stream.place.device);
  }
  for (auto& [place, line] : streams_) {
    if (place.kind == LineLocation::all_streams && itemized.contains(place.device)) continue;
    Device device = devices_[place.device];
    device.index = place.device;
    records_.add_device(std::move(device));
    const TrackId track = records_.add_track({.kind = TrackKind::stream,
                                              .device = place.device,
                                              .id = place.stream_id,
                                              .name = fmt::format("stream {}", place.stream_id)});
    for (const Event& event : std::exchange(line.events, {})) {
      const std::string_view details =
          event.transfer == no_id ? std::string_view() : transfers_[event.transfer];
      const Meaning named = records_.meaning(event.name, SliceKind::kernel);
      // Stats tell a kernel from a copy or a memset, but not from a collective.
      const bool by_name = event.kind == SliceKind::range ||
                           (event.kind == SliceKind::kernel && named.work == SliceKind::collective);
      const SliceKind kind = by_name ? named.work : event.kind;
      const bool transfers = kind == SliceKind::copy || kind == SliceKind::memset;
      const CopyKind direction = kind == SliceKind::copy ? named.copy : CopyKind::none;
      records_.add_slice(
          {track, kind, event.name, event.start_ns, event.end_ns, event.correlation, event.blocks},
          transfers ? transfer_in(details, direction, place.device) : SliceDetail{});
    }
  }
}

void Profile::emit_threads() {
  for (size_t number = 0; number < threads_.size(); ++number) {
    HostThreadEvents& thread = threads_[number];
    if (thread.events.empty()) continue;
    // The profiler's own ids are hashes, which it also appends to the names.
    const std::string name = printable(thread.name.substr(0, thread.name.rfind('/')));
    const TrackId track =
        records_.add_track({.kind = thread.background ? TrackKind::background_thread : TrackKind::thread,
                            .id = static_cast<int64_t>(number),
                            .name = fmt::format("{} {}", name.empty() ? "thread" : name, number)});
    for (const Event& event : std::exchange(thread.events, {}))
      records_.add_slice({track, event.kind, event.name, event.start_ns, event.end_ns, event.correlation});
  }
}

Recording Profile::finish(const std::filesystem::path& path, std::string host, bool cut_off) {
  if (threads_.empty() && streams_.empty()) {
    throw InputError(fmt::format(
        "{} {} event of a host thread or a GPU stream; expected those of a TensorFlow or JAX profile",
        quote(path.native()), cut_off ? "is cut off before its first" : "holds no"));
  }
  const bool in_jax = names_.any_from_jax();
  records_.info() = {.source = Source::import, .framework = in_jax ? "jax" : "tensorflow"};
  link_timeline_launches();
  for (HostThreadEvents& thread : threads_) {
    for (Event& event : thread.events) event.kind = host_kind_of(event, in_jax);
  }
  arrange_threads(threads_);
  for (HostThreadEvents& thread : threads_) mark_eager_summaries(thread, names_);
  if (const int64_t untraced = count_untraced_modules(threads_, names_); untraced > 0) {
    records_.note(Defect::dropped_records, untraced);
    records_.remark(
        fmt::format("The profiler recorded no kernels for {} runs of XLA's GPU programs, so work or whole "
                    "GPUs are missing.",
                    format_count(untraced)));
  }
  note_idle_gpus();
  HostThreadEvents* caller = find_steps(threads_, device_steps_, names_, records_);
  if (caller == nullptr) caller = find_session_thread(threads_, names_);
  const bool untraced_gpu = streams_.empty() && std::ranges::any_of(devices_, [](const auto& device) {
                              return device.second.peak_memory_bytes > 0;
                            });
  if (untraced_gpu) records_.note(Defect::gpu_not_traced);
  const bool launches = std::ranges::any_of(threads_, [](const HostThreadEvents& thread) {
    return std::ranges::count(thread.events, SliceKind::call, &Event::kind) > 0;
  });
  if (caller != nullptr)
    show_waits(*caller, threads_, names_, streams_.empty() && !untraced_gpu && !launches);
  emit_streams();
  emit_threads();
  if (cut_off) records_.note(Defect::truncated_file);
  return {path, std::move(records_),
          ProcessFacts{.origin_ns = earliest_ns_ >= min_epoch_ns ? 0 : origin_ns_,
                       .cut_off = cut_off,
                       .host = std::move(host),
                       .ordinal = 0}};
}

}  // namespace scalescope::tensorflow
