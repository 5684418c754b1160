#pragma once

// Our own trace file. docs/reference/trace-files.md describes the format; scope/writer.h appends to one as it
// grows.

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "support/io/input_file.h"
#include "trace/builder/builder.h"
#include "trace/model/trace.h"

namespace scalescope {

/// Replaces `path` atomically. Throws RunError if it cannot be written.
void write_scope(const Trace& trace, const std::filesystem::path& path);
/// Hands the file's bytes to `sink`, in order.
void write_scope(const Trace& trace, const std::function<void(std::string_view)>& sink);

/// Reads a file that is cut off up to its last whole chunk, and notes truncated_file. Throws InputError
/// for one that is corrupt or of a newer format.
TraceBuilder read_scope(const std::filesystem::path& path);
/// Reads a file from bytes that the caller unpacks. `path` is for messages.
TraceBuilder read_scope(const std::filesystem::path& path, InputFile::Source bytes);

/// Whether a file that starts with these bytes, eight or more, claims to be ours.
bool is_scope(std::string_view first_bytes);

/// For readers of .scope files and exports from before details had an operation: those put the sends and
/// receives of NCCL in a group of their own. Returns the real group's name, if `name` is of such a group.
std::optional<std::string_view> group_of_old_transfers(std::string_view name);

}  // namespace scalescope
