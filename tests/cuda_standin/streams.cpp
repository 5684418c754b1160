// The runtime's functions for streams, events and graphs.

#include <algorithm>

#include "tests/cuda_standin/machine.h"

namespace scalescope::standin {
namespace {

struct Event {
  int gpu = this_thread().gpu;
  uint32_t id = 0;
  bool timed = false;
  std::shared_ptr<Mark> mark;  // Of the latest record.
  uint64_t record = 0;

  /// The latest record, if it was captured. Each launch of the graph makes a mark of its own.
  struct Captured {
    std::shared_ptr<Capture> capture;
    Stream* stream;
    size_t nodes;
    std::shared_ptr<std::shared_ptr<Mark>> mark;
  };
  std::optional<Captured> captured;
};

/// Branches run on streams of the graph's own.
struct Executable {
  Capture capture;
  int gpu = this_thread().gpu;
  uint32_t id = 0;
  bool keeps_priorities = false;  // Otherwise all its work has the priority of the stream that launches it.
  std::map<Stream*, Stream> branches;
};

template <class Object, class Handle>
Object& behind(Handle handle) {
  require(handle != nullptr, "the handle must not be null");
  return *reinterpret_cast<Object*>(handle);
}

template <class Object, class Handle>
Object& create(Machine& machine, Handle* handle) {
  auto* object = new Object;
  *handle = reinterpret_cast<Handle>(object);
  ++machine.objects;
  return *object;
}

template <class Object>
void destroy(Machine& machine, Object& object) {
  --machine.objects;
  delete &object;
  machine.changed.notify_all();  // A communicator may be waiting for a graph to end.
}

void enroll(Machine& machine, Stream& stream) {
  stream.number = ++machine.last_id;
  stream.gpu = this_thread().gpu;
  machine.streams.push_back(&stream);
}

void retire(Machine& machine, Stream& stream) {
  require(stream.queue.empty(), "a stream must be idle when it ends, as its memory goes with it");
  std::erase(machine.streams, &stream);
}

void announce_ordering(Ordering::Kind kind, const Stream* stream, const Event* event) {
  const int64_t now = now_ns();
  announce(Ordering{kind, this_thread().correlation, this_thread().gpu,
                    stream == nullptr ? 0 : stream->number, event == nullptr ? 0 : event->id,
                    event == nullptr ? 0 : event->record, now, now});
}

bool is_reached(const Event& event) {
  require(!event.captured, "the host must not ask about a captured event");
  return !event.mark || event.mark->reached;
}

bool is_idle(const Stream& stream) {
  require(!stream.capture, "the host must not ask about a stream that is being captured");
  return stream.queue.empty();
}

void wait_in_capture(Machine& machine, Stream& stream, const Event::Captured& record) {
  Capture& capture = *record.capture;
  require(capture.origin != nullptr && capture.origin->capture,
          "a captured event is of no use after its capture");
  require(!stream.capture || stream.capture == record.capture, "a wait must not join two captures");
  stream.capture = record.capture;
  machine.submit(stream, [mark = record.mark](Stream& on) { push_wait(on, *mark); });
  if (&stream == capture.origin && capture.unjoined[record.stream] <= record.nodes)
    capture.unjoined.erase(record.stream);
}

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int priority) {
  return runtime_call(__func__, [&](Call& call) {
    require(flags == cudaStreamNonBlocking, "a stream must not synchronize with the default one");
    auto& stream = create<Stream>(call.machine, handle);
    stream.urgent = priority < 0;
    enroll(call.machine, stream);
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  const auto body = [&](Call& call) {
    retire(call.machine, behind<Stream>(handle));
    destroy(call.machine, behind<Stream>(handle));
  };
  return runtime_call(__func__, body, true);
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return runtime_call(__func__, [&](Call& call) {
    call.machine.advance_a_little();
    call.check_faults();
    if (!is_idle(call.machine.stream(handle))) throw Failure{cudaErrorNotReady};
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  const auto body = [&](Call& call) {
    const Stream& stream = call.machine.stream(handle);
    call.block_until([&] { return is_idle(stream); });
    announce_ordering(Ordering::Kind::stream_sync, &stream, nullptr);
    call.check_faults();
  };
  return runtime_call(__func__, body, true);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned flags) {
  return runtime_call(__func__, [&](Call& call) {
    create<Event>(call.machine, handle) = {.id = ++call.machine.last_id,
                                           .timed = (flags & cudaEventDisableTiming) == 0};
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return runtime_call(__func__, [&](Call& call) { destroy(call.machine, behind<Event>(handle)); }, true);
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t on) {
  return runtime_call(__func__, [&](Call& call) {
    Stream& stream = call.machine.stream(on);
    auto& event = behind<Event>(handle);
    require(event.gpu == stream.gpu, "an event must be recorded on its own GPU");
    if (stream.capture) {
      const auto mark = std::make_shared<std::shared_ptr<Mark>>();
      call.machine.submit(stream, [mark](Stream& replayed) { *mark = push_mark(replayed); });
      event.captured = {stream.capture, &stream, stream.capture->nodes.size(), mark};
      return;
    }
    event.captured.reset();
    event.mark = push_mark(stream);
    event.record = ++call.machine.last_id;
    announce_ordering(Ordering::Kind::event_record, &stream, &event);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t on, cudaEvent_t handle, unsigned /*flags*/) {
  return runtime_call(__func__, [&](Call& call) {
    Stream& stream = call.machine.stream(on);
    const auto& event = behind<Event>(handle);
    if (event.captured) return wait_in_capture(call.machine, stream, *event.captured);
    require(!stream.capture, "a capture must not wait for work outside it");
    if (event.mark) push_wait(stream, event.mark);
    announce_ordering(Ordering::Kind::stream_wait, &stream, &event);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return runtime_call(__func__, [&](Call& call) {
    call.machine.advance_a_little();
    call.check_faults();
    if (!is_reached(behind<Event>(handle))) throw Failure{cudaErrorNotReady};
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return runtime_call(__func__, [&](Call& call) {
    const Event event = behind<Event>(handle);  // A later record does not count.
    call.block_until([&] { return is_reached(event); });
    announce_ordering(Ordering::Kind::event_sync, nullptr, &event);
    call.check_faults();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t from, cudaEvent_t to) {
  return runtime_call(__func__, [&](Call&) {
    const auto& start = behind<Event>(from);
    const auto& end = behind<Event>(to);
    require(start.timed && end.timed && start.gpu == end.gpu, "both events must be timed, and of one GPU");
    require(start.mark && end.mark && is_reached(start) && is_reached(end),
            "both events must have been reached");
    *milliseconds = static_cast<float>(end.mark->time_ns - start.mark->time_ns) / 1e6F;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&](Call& call) {
    Stream& stream = call.machine.stream(handle);
    require(!stream.capture && mode == cudaStreamCaptureModeThreadLocal,
            "a capture must leave other threads free");
    stream.capture = std::make_shared<Capture>(Capture{&stream});
    this_thread().capturing = true;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return runtime_call(__func__, [&](Call& call) {
    const Stream& origin = call.machine.stream(handle);
    const std::shared_ptr<Capture> capture = origin.capture;
    require(capture && capture->origin == &origin && std::exchange(this_thread().capturing, false),
            "a capture must end on the stream and the thread where it began");
    for (Stream* stream : call.machine.streams) {
      if (stream->capture == capture) stream->capture.reset();
    }
    auto nodes = std::exchange(capture->nodes, {});  // Captured events must not keep them alive.
    if (!capture->unjoined.empty()) throw Failure{cudaErrorStreamCaptureUnjoined};
    create<Capture>(call.machine, graph) = {capture->origin, std::move(nodes)};
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&](Call& call) { destroy(call.machine, behind<Capture>(graph)); }, true);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* handle, cudaGraph_t graph, unsigned long long flags) {
  return runtime_call(__func__, [&](Call& call) {
    auto& executable = create<Executable>(call.machine, handle);
    executable.capture = behind<Capture>(graph);
    executable.id = ++call.machine.last_id;
    executable.keeps_priorities = (flags & cudaGraphInstantiateFlagUseNodePriority) != 0;
    for (const auto& [stream, issue] : executable.capture.nodes) {
      if (stream != executable.capture.origin && !executable.branches.contains(stream))
        enroll(call.machine, executable.branches[stream]);
    }
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t handle) {
  const auto body = [&](Call& call) {
    for (auto& [captured, branch] : behind<Executable>(handle).branches) retire(call.machine, branch);
    destroy(call.machine, behind<Executable>(handle));
  };
  return runtime_call(__func__, body, true);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t handle, cudaStream_t on) {
  return runtime_call(__func__, [&](Call& call) {
    require(behind<Executable>(handle).gpu == call.machine.stream(on).gpu, "a graph belongs to its GPU");
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t on) {
  return runtime_call(__func__, [&](Call& call) {
    auto& executable = behind<Executable>(handle);
    Stream& origin = call.machine.stream(on);
    require(executable.gpu == origin.gpu, "a graph belongs to its GPU");
    for (auto& [captured, branch] : executable.branches)
      branch.urgent = executable.keeps_priorities ? captured->urgent : origin.urgent;
    this_thread().graph = executable.id;
    for (const auto& [stream, issue] : executable.capture.nodes)
      issue(stream == executable.capture.origin ? origin : executable.branches.at(stream));
    this_thread().graph = 0;
  });
}

}  // extern "C"
}  // namespace scalescope::standin
