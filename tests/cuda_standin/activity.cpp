#include "tests/cuda_standin/activity.h"

#include <atomic>
#include <mutex>
#include <utility>

namespace scalescope::standin {
namespace {

std::mutex listener_mutex;
Listener* current_listener = nullptr;
std::mutex devices_mutex;
std::vector<DeviceInfo> current_devices;

template <class Record>
void tell(void (Listener::*hear)(const Record&), const Record& record) {
  const std::scoped_lock lock(listener_mutex);
  if (current_listener != nullptr) (current_listener->*hear)(record);
}

}  // namespace

void set_listener(Listener* listener) {
  const std::scoped_lock lock(listener_mutex);
  current_listener = listener;
}

void announce(const ApiCall& call) {
  tell(&Listener::on_call, call);
}
void announce(const Work& work) {
  tell(&Listener::on_work, work);
}
void announce(const Ordering& ordering) {
  tell(&Listener::on_ordering, ordering);
}

std::vector<DeviceInfo> devices() {
  const std::scoped_lock lock(devices_mutex);
  return current_devices;
}

void set_devices(std::vector<DeviceInfo> devices) {
  const std::scoped_lock lock(devices_mutex);
  current_devices = std::move(devices);
}

uint32_t next_correlation() {
  static std::atomic<uint32_t> last = 0;
  return ++last;
}

}  // namespace scalescope::standin
