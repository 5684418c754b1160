#include "support/resources/watch.h"

#include <utility>

namespace scalescope {
namespace {

thread_local Watch* watch_of_thread = nullptr;

}  // namespace

WatchScope::WatchScope(Watch* watch) : outer_(std::exchange(watch_of_thread, watch)) {}

WatchScope::~WatchScope() {
  watch_of_thread = outer_;
}

Watch* current_watch() {
  return watch_of_thread;
}

}  // namespace scalescope
