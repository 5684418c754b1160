#include "support/resources/spill.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <new>
#include <string>
#include <system_error>

#include "support/error.h"
#include "support/text/text.h"

namespace scalescope {
namespace {

/// Small blocks share a file, since a process can have only some 65,000 mappings.
constexpr size_t min_spill_file_bytes = 64 << 20;
constexpr auto trim_interval = std::chrono::milliseconds(2);

/// Blocks that different threads fill share no line of the cache.
size_t in_whole_lines(size_t bytes) {
  constexpr size_t line_bytes = 64;
  return (bytes + line_bytes - 1) / line_bytes * line_bytes;
}

/// The room is claimed first: a full disk would otherwise end the process at some later write to memory.
char* map_temporary_file(size_t bytes) {
  const char* stated = std::getenv("TMPDIR");
  const std::string folder =
      stated == nullptr || *stated == 0 ? "/var/tmp" : stated;  // /tmp is often memory.
  std::string path = folder + "/scalescope-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  int error = errno;
  void* start = MAP_FAILED;
  if (file >= 0) {
    unlink(path.c_str());
    do {
      error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
    } while (error == EINTR);
    if (error == 0) start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (error == 0) error = errno;
    close(file);
  }
  if (start != MAP_FAILED) return static_cast<char*>(start);
  if (error == ENOMEM) throw std::bad_alloc();
  throw RunError(fmt::format(
      "a trace this large is kept on disk, and {} cannot take {} more: {}; set TMPDIR to "
      "another place, or allow more memory with SCALESCOPE_MEMORY_MB",
      quote(folder), format_bytes(static_cast<double>(bytes)), std::generic_category().message(error)));
}

/// Of all the files that the process has mapped, the program among them.
size_t resident_file_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages >> pages;
  return pages * static_cast<size_t>(getpagesize());
}

}  // namespace

char* SpillSpace::take(size_t bytes, size_t resident_bytes) {
  bytes = in_whole_lines(bytes);
  const std::scoped_lock lock(mutex_);
  if (gaps_by_size_.empty() || gaps_by_size_.rbegin()->first < bytes)
    add_file(std::max(bytes, min_spill_file_bytes));
  if (!trimmer_.joinable()) {
    trimmer_ = std::jthread([this, most = resident_file_bytes() + resident_bytes](
                                const std::stop_token& stop) { keep_resident_below(most, stop); });
  }
  char* block = gaps_by_size_.lower_bound({bytes, nullptr})->second;
  if (const size_t rest = remove_gap(block) - bytes; rest > 0) add_gap(block + bytes, rest);
  taken_bytes_ += bytes;
  return block;
}

void SpillSpace::give_back(char* block, size_t bytes) noexcept {
  bytes = in_whole_lines(bytes);
  std::unique_lock lock(mutex_);
  taken_bytes_ -= bytes;
  const auto [file, file_bytes] = *std::prev(files_.upper_bound(block));
  if (block + bytes != file + file_bytes && gaps_.contains(block + bytes)) bytes += remove_gap(block + bytes);
  if (auto before = gaps_.lower_bound(block); block != file && before != gaps_.begin()) {
    if (--before; before->first + before->second == block) {
      block = before->first;
      bytes += remove_gap(block);
    }
  }
  if (bytes < file_bytes) return add_gap(block, bytes);

  if (files_.size() == 1) trimmer_ = {};
  {
    const std::scoped_lock files_lock(files_mutex_);
    files_.erase(file);
  }
  lock.unlock();
  munmap(file, file_bytes);  // It deletes the file, which takes a while.
}

void SpillSpace::add_file(size_t bytes) {
  char* start = map_temporary_file(bytes);
  add_gap(start, bytes);
  const std::scoped_lock lock(files_mutex_);
  files_.emplace(start, bytes);
}

void SpillSpace::add_gap(char* start, size_t bytes) {
  gaps_.emplace(start, bytes);
  gaps_by_size_.emplace(bytes, start);
}

size_t SpillSpace::remove_gap(char* start) {
  const size_t bytes = gaps_.extract(start).mapped();
  gaps_by_size_.erase({bytes, start});
  return bytes;
}

/// The system would reclaim mapped pages by itself, but at the expense of other programs, and batch systems
/// end a job by its resident size. Pages that are let go keep their content, in the cache or on disk.
void SpillSpace::keep_resident_below(size_t bytes, const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(trim_interval)) {
    if (resident_file_bytes() <= bytes) continue;
    const std::scoped_lock lock(files_mutex_);
    for (const auto& [start, size] : files_) madvise(start, size, MADV_DONTNEED);
  }
}

}  // namespace scalescope
