#include "probes/import/gpu_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "probes/import/smi/smi.h"
#include "support/plain_text.h"
#include "support/text.h"

namespace scalescope {
namespace {

/// A table may come after a long training log, but in a folder every log would then be searched.
constexpr size_t text_searched_alone = 4'000'000;
constexpr size_t text_searched_among_others = 65'536;

/// "[0] Tesla T4" and "[1,0]<stdout>:" begin like an array, but of numbers, which no trace is.
bool may_be_gpu_text(std::string_view head) {
  const std::string text = plain::as_utf8(head);
  const size_t first = text.find_first_not_of(" \t\r\n[");
  const bool json = first != std::string::npos && text[first] == '{';
  return !json && text.find('\0') == std::string::npos;
}

std::string all_plain_text(InputStream& input) {
  constexpr size_t piece = 1 << 20;
  std::string bytes;
  for (size_t got = piece; got == piece;) {
    const size_t before = bytes.size();
    bytes.resize(before + piece);
    got = input.read(std::span(bytes).subspan(before));
    bytes.resize(before + got);
    if (bytes.size() > plain::max_text_bytes) {
      throw InputError(fmt::format("{} has more than the limit of {} of text; take a part of the log",
                                   quote(input.path().native()), format_bytes(plain::max_text_bytes)));
    }
  }
  return plain::plain_text(bytes);
}

}  // namespace

LinkLog::LinkLog(nccl_tests::Log log)
    : ForeignFile(
          fmt::format("{} is a log of nccl-tests, which measures links and is no run; give it alone to "
                      "`scalescope explain`, or to --hardware",
                      quote(log.origin))),
      log_(std::make_shared<const nccl_tests::Log>(std::move(log))) {}

std::optional<Recording> read_gpu_text(InputStream& input, bool alone) {
  if (!may_be_gpu_text(input.peek(512))) return {};
  const std::string& origin = input.path().native();
  const std::string head =
      plain::plain_text(input.peek(alone ? text_searched_alone : text_searched_among_others));
  // A job's script often prints nvidia-smi's table before it runs the benchmark.
  const bool links = nccl_tests::is_log(head);
  const std::optional<smi::Format> format = links ? std::nullopt : smi::format_of(head);
  if (!links && !format) return {};
  if (!alone) {
    throw ForeignFile(fmt::format("{} is a log of {}, which cannot be joined with other files; name it alone",
                                  quote(origin), links ? "nccl-tests" : "one machine's GPU use"));
  }
  const std::string text = all_plain_text(input);
  if (links) throw LinkLog(nccl_tests::read_log(text, origin));
  Recording recording{input.path(), smi::read_log(text, *format, origin)};
  if (input.cut_off()) recording.records.recount(Defect::truncated_file, 1);
  return recording;
}

}  // namespace scalescope
