#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/resources/bulk.h"
#include "support/text/text.h"
#include "trace/scope/chunk.h"
#include "trace/scope/schema.h"
#include "trace/scope/scope_file.h"

namespace scalescope {
namespace scope {
namespace {

/// Replays chunks into a builder. A checksum shows only that a chunk is as it was written, so every id
/// and enum value is checked too.
class ChunkReplay {
 public:
  explicit ChunkReplay(TraceBuilder& builder) : builder_(builder) {}

  void apply(const Chunk& chunk) {
    if (chunk.tag == tag::slices) return add_slices(chunk.payload);
    if (chunk.tag == tag::info) return add_all<InfoRow>(chunk.payload);
    if (chunk.tag == tag::ranks) return add_all<Rank>(chunk.payload);
    if (chunk.tag == tag::devices) return add_all<Device>(chunk.payload);
    if (chunk.tag == tag::names) return add_all<NameRow>(chunk.payload);
    if (chunk.tag == tag::group_members) return add_all<GroupMember>(chunk.payload);
    if (chunk.tag == tag::tracks) return add_all<Track>(chunk.payload);
    if (chunk.tag == tag::syncs) return add_all<SyncRecord>(chunk.payload);
    if (chunk.tag == tag::edges) return add_all<Edge>(chunk.payload);
    if (chunk.tag == tag::counters) return add_all<CounterSample>(chunk.payload);
    if (chunk.tag == tag::defects) return add_all<DefectRow>(chunk.payload);
    if (chunk.tag.front() >= 'A' && chunk.tag.front() <= 'Z')
      throw Corrupt(fmt::format("a known chunk, not {}, which needs a newer scalescope", quote(chunk.tag)));
    builder_.note(Defect::unknown_event);
  }

 private:
  static constexpr int64_t max_defect_count = 1'000'000'000'000;

  template <class Enum>
  static void require_known(Enum value, Enum last) {
    require(value <= last, "a known kind of record; a newer scalescope may read this one");
  }

  static uint32_t look_up(std::span<const uint32_t> ids, uint32_t id) {
    require(id < ids.size(), "the id of an earlier name, track or slice");
    return ids[id];
  }

  template <class Row>
  void add_all(std::string_view payload) {
    for (Row& row : take_table<Row>(payload)) add(std::move(row));
  }

  void add(InfoRow info) {
    require_known(info.source, Source::import);
    require(info.world_size >= 0 && info.global_batch >= 0 && info.cores >= 0 && info.process_rank >= 0,
            "counts that are not negative");
    if (!info.states_capabilities) {
      info.records_all_waits = info.source != Source::import && !info.waits_left_out;
      info.devices_share_cores = info.source == Source::cpu;
    }
    info.loop = static_cast<const LoopFacts&>(info);
    builder_.info() = static_cast<const TraceInfo&>(info);
  }

  void add(Rank rank) { builder_.add_rank(std::move(rank)); }
  void add(Device device) { builder_.add_device(std::move(device)); }

  void add(const NameRow& name) {
    const std::optional<std::string_view> group = group_of_old_transfers(name.text);
    if (group) old_transfer_groups_.insert(static_cast<NameId>(names_.size()));
    names_.push_back(builder_.intern(group.value_or(name.text)));
  }

  void add(GroupMember member) {
    require(member.group_size > 0 && member.group_rank >= -1 && member.group_rank < member.group_size,
            "a rank within its group");
    member.group = look_up(names_, member.group);
    builder_.add_group_member(member);
  }

  void add(Track track) {
    require_known(track.kind, TrackKind::stream);
    tracks_.push_back(builder_.add_track(std::move(track)));
  }

  void add(SyncRecord sync) {
    require_known(sync.kind, SyncKind::await);
    if (sync.stream != no_id) sync.stream = look_up(tracks_, sync.stream);
    builder_.add_sync(sync);
  }

  void add(const Edge& edge) {
    require_known(edge.kind, EdgeKind::signal);
    builder_.add_edge({look_up(slices_, edge.from), look_up(slices_, edge.to), edge.kind});
  }

  void add(CounterSample sample) {
    sample.name = look_up(names_, sample.name);
    builder_.add_counter(sample);
  }

  void add(const DefectRow& defect) {
    require(defect.count >= 0 && defect.count <= max_defect_count - defects_, "a plausible count of defects");
    defects_ += defect.count;
    const auto* known = std::ranges::find(defect_infos, defect.name, &DefectInfo::name);
    builder_.note(known == defect_infos.end() ? Defect::unknown_event
                                              : static_cast<Defect>(known - defect_infos.begin()),
                  defect.count);
  }

  void add_slices(std::string_view payload) {
    const std::vector<SliceRow> rows = take_table<SliceRow>(payload);
    const std::vector<DetailRow> details = take_table<DetailRow>(payload);
    auto next_detail = details.begin();
    for (size_t row = 0; row < rows.size(); ++row) {
      const bool detailed = next_detail != details.end() && next_detail->row == row;
      add_slice(rows[row], detailed ? SliceDetail(*next_detail++) : SliceDetail{});
    }
    require(next_detail == details.end(), "details in the order of their slices");
  }

  void add_slice(SliceRow slice, SliceDetail detail) {
    require_known(slice.kind, SliceKind::warmup_step);
    require_known(detail.copy, CopyKind::on_host);
    require_known(detail.operation, CollectiveOp::barrier);
    slice.track = look_up(tracks_, slice.track);
    slice.name = look_up(names_, slice.name);
    slice.end_ns = static_cast<int64_t>(static_cast<uint64_t>(slice.start_ns) + slice.duration_ns);
    if (old_transfer_groups_.contains(detail.group)) detail.operation = CollectiveOp::send_receive;
    if (detail.group != no_id) detail.group = look_up(names_, detail.group);
    slices_.push_back(builder_.add_slice(slice, detail));
  }

  TraceBuilder& builder_;
  // The builder's ids, by the file's:
  std::vector<NameId> names_;
  std::vector<TrackId> tracks_;
  BulkVector<SliceId> slices_;
  std::set<NameId> old_transfer_groups_;  // By the file's ids.
  int64_t defects_ = 0;
};

/// Returns false if the file ends without the mark of a complete one.
bool replay_chunks(ChunkReader& chunks, TraceBuilder& builder) {
  ChunkReplay replay(builder);
  while (const std::optional<Chunk> chunk = chunks.next()) {
    if (chunk->tag == tag::done) {
      require(!chunks.next(), "the end of the file");
      return true;
    }
    replay.apply(*chunk);
  }
  return false;
}

}  // namespace
}  // namespace scope

bool is_scope(std::string_view first_bytes) {
  return first_bytes.starts_with(scope::signature);
}

std::optional<std::string_view> group_of_old_transfers(std::string_view name) {
  constexpr std::string_view suffix = " p2p";
  if (!name.starts_with("nccl ") || !name.ends_with(suffix)) return std::nullopt;
  return name.substr(0, name.size() - suffix.size());
}

TraceBuilder read_scope(const std::filesystem::path& path) {
  return read_scope(path, {});
}

TraceBuilder read_scope(const std::filesystem::path& path, InputFile::Source bytes) {
  scope::ChunkReader chunks(path, std::move(bytes));
  TraceBuilder builder;
  try {
    if (!scope::replay_chunks(chunks, builder)) builder.note(Defect::truncated_file);
  } catch (const scope::Corrupt& error) {
    throw InputError(fmt::format("{}, chunk at byte {}: expected {}", quote(path.native()),
                                 format_count(chunks.position()), error.what()));
  }
  return builder;
}

}  // namespace scalescope
