#include "probes/import/json/blocks.h"

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "support/resources/parallel.h"

namespace scalescope::chrome {
namespace {

/// Keeping the events is a third of the work, and goes one block at a time, so more threads would only wait.
constexpr size_t max_block_threads = 4;

bool parse_block(const JsonBlock& block, ondemand::parser& parser, EventBatch& events) {
  try {
    ondemand::document document =
        parser.iterate(block.array().data(), block.array().size(), block.array().size() + scanner_padding);
    for (ondemand::value entry : document.get_array()) events.parse(entry.get_object());
    return document.at_end();
  } catch (const simdjson::simdjson_error&) {
    return false;
  }
}

class BlockReader {
 public:
  BlockReader(JsonStream& json, Dialect& dialect) : json_(json), dialect_(dialect) {}

  void read() {
    for_each_in_parallel(max_block_threads, [&](size_t /*thread*/) {
      try {
        work();
      } catch (...) {
        const std::scoped_lock lock(turn_mutex_);
        stopped_ = abandoned_ = true;
        turn_passed_.notify_all();
        throw;
      }
    });
    if (!unsound_.empty()) json_.put_back(std::move(unsound_));
  }

 private:
  void work() {
    JsonBlock block;
    ondemand::parser parser;
    const std::unique_ptr<EventBatch> events = dialect_.make_batch();
    while (const std::optional<size_t> turn = take(block)) {
      const bool sound = parse_block(block, parser, *events);
      std::unique_lock lock(turn_mutex_);
      turn_passed_.wait(lock, [&] { return turn_ == *turn || abandoned_; });
      if (abandoned_) return;
      if (sound && unsound_.empty()) {
        events->keep();
      } else {
        unsound_ += block.original_text();
        stopped_ = true;
      }
      ++turn_;
      lock.unlock();
      turn_passed_.notify_all();
    }
  }

  /// The block's place in the order of all, or nothing once there is no more to take.
  std::optional<size_t> take(JsonBlock& block) {
    const std::scoped_lock lock(stream_mutex_);
    if (!stopped_ && json_.take_block(block)) return taken_++;
    stopped_ = true;
    return std::nullopt;
  }

  JsonStream& json_;
  Dialect& dialect_;
  std::atomic<bool> stopped_ = false;

  std::mutex stream_mutex_;
  size_t taken_ = 0;

  std::mutex turn_mutex_;
  std::condition_variable turn_passed_;
  size_t turn_ = 0;
  bool abandoned_ = false;  // A thread has failed, and its turn may never pass.
  std::string unsound_;     // The first block that did not parse, and all that were taken after it.
};

}  // namespace

void read_sound_blocks(JsonStream& json, Dialect& dialect) {
  if (dialect.make_batch() != nullptr) BlockReader(json, dialect).read();
}

}  // namespace scalescope::chrome
