#include "support/io/input_stream.h"

#include <fmt/format.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "support/error.h"
#include "support/resources/watch.h"
#include "support/text/text.h"

namespace scalescope {

class Decompressor {
 public:
  virtual ~Decompressor() = default;
  /// Takes from the front of `from` and fills the front of `into`, shortening both. False if corrupt.
  virtual bool step(std::span<char>& from, std::span<char>& into) = 0;
  /// Whether a whole member or frame has just ended.
  virtual bool at_boundary() const = 0;
};

namespace {

constexpr size_t packed_block_bytes = 256 << 10;

class GzipDecompressor final : public Decompressor {
 public:
  GzipDecompressor() { isal_inflate_init(&state_); }

  bool step(std::span<char>& from, std::span<char>& into) override {
    if (at_boundary()) {
      // Tapes and some copy tools pad with zeros. Anything else must be another member.
      while (!from.empty() && from.front() == 0) from = from.subspan(1);
      if (from.empty()) return true;
      if (from.front() != '\x1F') return false;
      isal_inflate_reset(&state_);
    }
    state_.crc_flag = ISAL_GZIP;
    state_.next_in = reinterpret_cast<uint8_t*>(from.data());
    state_.avail_in = static_cast<uint32_t>(from.size());
    state_.next_out = reinterpret_cast<uint8_t*>(into.data());
    state_.avail_out = static_cast<uint32_t>(into.size());
    const int status = isal_inflate(&state_);
    // Corrupt data can leave ISA-L's counts beyond the buffers.
    if (state_.avail_in > from.size() || state_.avail_out > into.size()) return false;
    from = from.last(state_.avail_in);
    into = into.last(state_.avail_out);
    return status >= 0;
  }

  bool at_boundary() const override { return state_.block_state == ISAL_BLOCK_FINISH; }

 private:
  inflate_state state_{};
};

class ZstdDecompressor final : public Decompressor {
 public:
  bool step(std::span<char>& from, std::span<char>& into) override {
    if (at_boundary_ && from.empty()) return true;
    ZSTD_inBuffer input{from.data(), from.size(), 0};
    ZSTD_outBuffer output{into.data(), into.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
    from = from.subspan(input.pos);
    into = into.subspan(output.pos);
    at_boundary_ = status == 0;
    return ZSTD_isError(status) == 0;
  }

  bool at_boundary() const override { return at_boundary_; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool at_boundary_ = false;
};

}  // namespace

InputStream::InputStream(const std::filesystem::path& path)
    : file_(path),
      has_an_end_(is_regular_file(path)),
      buffer_(packed_block_bytes),
      converter_(nullptr, iconv_close) {
  refill();
  const std::string_view signature(pending_.data(), pending_.size());
  if (signature.starts_with("\x1F\x8B")) decompressor_ = std::make_unique<GzipDecompressor>();
  // pzstd begins with a frame that the decoder passes over.
  if (signature.starts_with("\x28\xB5\x2F\xFD") || signature.starts_with("\x50\x2A\x4D\x18"))
    decompressor_ = std::make_unique<ZstdDecompressor>();
}

InputStream::~InputStream() = default;

bool InputStream::cut_off() const {
  return compressed() && !decompressor_->at_boundary();
}

size_t InputStream::read_raw(std::span<char> into) {
  stop_if_cancelled();
  const size_t count = file_.read(into);
  if (Watch* watch = current_watch()) watch->bytes_read += static_cast<int64_t>(count);
  if (has_an_end_) {
    fingerprint_.extend(into.first(count));
    return count;
  }
  const bool blank = std::ranges::all_of(into.first(count), [](unsigned char byte) { return byte <= ' '; });
  blanks_in_a_row_ = blank ? blanks_in_a_row_ + static_cast<int64_t>(count) : 0;
  if (blanks_in_a_row_ > max_piped_blanks) {
    throw InputError(fmt::format("{} does not seem to end: it passes the limit of {} of zeros or white space",
                                 quote(path().native()), format_bytes(max_piped_blanks)));
  }
  if (file_.position() > max_piped_bytes) {
    throw InputError(
        fmt::format("{} passes the limit of {} for a pipe; if it ends, save it to a file and name that",
                    quote(path().native()), format_bytes(max_piped_bytes)));
  }
  return count;
}

Fingerprint InputStream::fingerprint() {
  pending_ = {};
  while (has_an_end_ && read_raw(buffer_) > 0) continue;
  return fingerprint_;
}

void InputStream::refill() {
  pending_ = std::span(buffer_).first(read_raw(buffer_));
}

std::string_view InputStream::peek(size_t count) {
  prepare(count);
  return std::string_view(ready_).substr(0, count);
}

size_t InputStream::read(std::span<char> into) {
  prepare(0);
  if (converter_) prepare(into.size());
  const size_t held = ready_.copy(into.data(), into.size());
  ready_.erase(0, held);
  return converter_ ? held : held + read_stored(into.subspan(held));
}

bool InputStream::starts_like_text() {
  const std::string_view start = peek(512);
  return start.find_first_not_of('\0', start.find('\0')) == std::string_view::npos;
}

std::string InputStream::read_text(size_t max_bytes) {
  if (!starts_like_text()) throw InputError(fmt::format("{} {}", quote(path().native()), why_not_text));
  for (size_t wanted = 0; ready_.size() >= wanted && ready_.size() <= max_bytes; prepare(wanted))
    wanted = ready_.size() + packed_block_bytes;
  if (ready_.size() > max_bytes) {
    throw InputError(fmt::format("{} is larger than the limit of {}", quote(path().native()),
                                 format_bytes(static_cast<double>(max_bytes))));
  }
  return std::exchange(ready_, {});
}

void InputStream::prepare(size_t count) {
  if (!std::exchange(begun_, true)) take_byte_order_mark();
  if (converter_) {
    while (ready_.size() < count && convert_block()) continue;
  } else if (const size_t held = ready_.size(); held < count) {
    ready_.resize(count);
    ready_.resize(held + read_stored(std::span(ready_).subspan(held)));
  }
}

void InputStream::take_byte_order_mark() {
  ready_.resize(3);
  ready_.resize(read_stored(ready_));
  if (ready_ == "\xEF\xBB\xBF") ready_.clear();
  if (!ready_.starts_with("\xFF\xFE") && !ready_.starts_with("\xFE\xFF")) return;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");  // It takes the order of the bytes from the mark.
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw RunError(fmt::format("this system cannot decode UTF-16; save {} as UTF-8", quote(path().native())));
  converter_.reset(converter);
  unconverted_ = std::exchange(ready_, {});
}

bool InputStream::convert_block() {
  const size_t held = unconverted_.size();
  unconverted_.resize(held + packed_block_bytes);
  unconverted_.resize(held + read_stored(std::span(unconverted_).subspan(held)));
  if (unconverted_.size() == held) return false;

  char* from = unconverted_.data();
  size_t left = unconverted_.size();
  size_t room = 2 * left;
  ready_.resize(ready_.size() + room);
  char* into = ready_.data() + ready_.size() - room;
  // Half a character at the end of the block is no fault, and waits for the next.
  if (iconv(converter_.get(), &from, &left, &into, &room) == SIZE_MAX && errno == EILSEQ) {
    throw InputError(
        fmt::format("{} is marked as UTF-16, but holds half of a surrogate pair; save it as UTF-8",
                    quote(path().native())));
  }
  ready_.resize(ready_.size() - room);
  unconverted_.erase(0, unconverted_.size() - left);
  return true;
}

size_t InputStream::read_stored(std::span<char> into) {
  if (compressed()) return unpack(into);
  const size_t buffered = std::min(pending_.size(), into.size());
  std::ranges::copy(pending_.first(buffered), into.begin());
  pending_ = pending_.subspan(buffered);
  return buffered + read_raw(into.subspan(buffered));
}

size_t InputStream::unpack(std::span<char> into) {
  std::span<char> room = into;
  while (!room.empty()) {
    if (pending_.empty()) refill();
    const size_t before = pending_.size() + room.size();
    const bool intact = decompressor_->step(pending_, room);
    const bool stalled = pending_.size() + room.size() == before;
    if (!intact || (stalled && !pending_.empty())) {
      throw InputError(fmt::format("{}: the compressed data is corrupt at or before byte {}",
                                   quote(path().native()),
                                   format_count(file_.position() - std::ssize(pending_))));
    }
    if (stalled) break;
  }
  const size_t written = into.size() - room.size();
  file_.count_unpacked(written);
  return written;
}

}  // namespace scalescope
