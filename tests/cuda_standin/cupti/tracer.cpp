#include "tests/cuda_standin/cupti/tracer.h"

#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace scalescope::standin {
namespace {

bool falls_due(int64_t count, int every) {
  return every > 0 && count % every == 0;
}

}  // namespace

Tracer& Tracer::get() {
  static auto* const tracer = new Tracer;  // The probe flushes from an exit handler.
  return *tracer;
}

std::vector<uint64_t>& Tracer::external_ids(CUpti_ExternalCorrelationKind kind) {
  thread_local std::array<std::vector<uint64_t>, CUPTI_EXTERNAL_CORRELATION_KIND_SIZE> stacks;
  return stacks.at(kind);
}

void Tracer::on_call(const ApiCall& call) {
  const std::scoped_lock lock(mutex);
  const CUpti_ActivityKind kind = std::string_view(call.name).starts_with("cuda")
                                      ? CUPTI_ACTIVITY_KIND_RUNTIME
                                      : CUPTI_ACTIVITY_KIND_DRIVER;
  const CUpti_CallbackId id = id_of(call.name);
  if (!enabled.contains(kind) || muted.contains({kind, id})) return;
  ApiCall seen = call;
  if (!system_thread_ids) seen.thread = ~call.thread;
  add(record_of(seen, kind, id));
  for (const auto external :
       {CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1,
        CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2}) {
    const std::vector<uint64_t>& ids = external_ids(external);
    if (!ids.empty()) add(external_record(external, ids.back(), call.correlation));
  }
}

void Tracer::on_work(const Work& work) {
  const std::scoped_lock lock(mutex);
  if (!enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) return;
  if (falls_due(++work_count, faults.dropped_every)) {
    ++dropped;
    return;
  }
  Work seen = work;
  if (falls_due(work_count, faults.untimed_every)) seen.start_ns = seen.end_ns = 0;
  add(record_of(seen));
}

void Tracer::on_ordering(const Ordering& ordering) {
  const std::scoped_lock lock(mutex);
  add(record_of(ordering));
}

void Tracer::enable(CUpti_ActivityKind kind) {
  enabled.insert(kind);
  std::erase_if(muted, [&](const auto& call) { return call.first == kind; });
  for (const DeviceInfo& device : devices()) {
    if (kind == CUPTI_ACTIVITY_KIND_CONTEXT) add(context_record(device.ordinal));
    if (kind != CUPTI_ACTIVITY_KIND_DEVICE) continue;
    add(device_record(device, true));
    add(device_record({.ordinal = device.ordinal, .name = "Hidden GPU"}, false));
  }
}

void Tracer::flush(bool forced) {
  std::ranges::shuffle(pending_, random);
  const size_t keep = forced ? 0 : pending_.size() / 4;
  while (pending_.size() > keep) deliver_one_buffer(keep);
}

const char* Tracer::call_name(CUpti_CallbackId id) const {
  const auto found = call_names_.find(id);
  return found == call_names_.end() ? nullptr : found->second.c_str();
}

/// One call has its real id, so that muting can be seen. The rest lie above all real ones.
CUpti_CallbackId Tracer::id_of(const char* name) {
  const CUpti_CallbackId fresh = std::string_view(name) == "cudaGetDevice"
                                     ? CUpti_CallbackId{CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020}
                                     : static_cast<CUpti_CallbackId>(10'000 + call_ids_.size());
  const auto [entry, added] = call_ids_.try_emplace(name, fresh);
  if (added) call_names_[fresh] = entry->first + "_v3020";
  return entry->second;
}

void Tracer::add(RecordBytes record) {
  CUpti_ActivityKind kind{};
  std::memcpy(&kind, record.data(), sizeof(kind));
  if (enabled.contains(kind)) pending_.push_back(std::move(record));
}

/// Under the lock, like the real one: a callback that calls CUPTI deadlocks.
void Tracer::deliver_one_buffer(size_t keep) {
  uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t max_records = 0;
  request(&buffer, &size, &max_records);
  size_t used = 0;
  for (; pending_.size() > keep && used + pending_.back().size() <= size; pending_.pop_back()) {
    std::ranges::copy(pending_.back(), buffer + used);
    used += pending_.back().size();
  }
  if (used == 0) {
    ++dropped;
    pending_.pop_back();
  }
  if (buffer != nullptr && !faults.keeps_buffers) complete(nullptr, 0, buffer, size, used);
}

void set_cupti_faults(const CuptiFaults& faults) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  tracer.faults = faults;
  tracer.random.seed(faults.seed);
  tracer.work_count = 0;
}

bool cupti_traces_work() {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  return tracer.enabled.contains(
      CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);  // The probe enables it after the work.
}

void break_cupti(const char* message) {
  Tracer& tracer = Tracer::get();
  const std::scoped_lock lock(tracer.mutex);
  tracer.enabled.clear();
  CUpti_StateData state{};
  state.notification = {CUPTI_ERROR_OUT_OF_MEMORY, message};
  if (tracer.hears_state)
    tracer.subscriber(tracer.subscriber_data, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
}

}  // namespace scalescope::standin
