#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <thread>
#include <utility>

namespace scalescope {

/// Blocks of memory that lie in temporary files, so that the system can put them on disk. The files have no
/// names, so they are gone however the process ends. Any thread may use it.
class SpillSpace {
 public:
  /// Whenever more than `resident_bytes` of all blocks have been touched, the process lets go of their pages.
  /// Throws RunError if the folder has no room.
  char* take(size_t bytes, size_t resident_bytes);
  void give_back(char* block, size_t bytes) noexcept;
  size_t taken_bytes() const { return taken_bytes_; }

 private:
  void add_file(size_t bytes);
  void add_gap(char* start, size_t bytes);
  size_t remove_gap(char* start);
  void keep_resident_below(size_t bytes, const std::stop_token& stop);

  std::atomic<size_t> taken_bytes_ = 0;
  std::mutex mutex_;
  std::map<char*, size_t> gaps_;  // The free stretches. None spans two files.
  std::set<std::pair<size_t, char*>> gaps_by_size_;
  std::mutex files_mutex_;  // Changing files_ takes both, so the trimmer holds up few blocks.
  std::map<char*, size_t> files_;
  std::jthread trimmer_;  // Runs while there are files.
};

}  // namespace scalescope
