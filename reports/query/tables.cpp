#include "reports/query/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/analysis/ledger/ledger.h"
#include "reports/model/phrases.h"
#include "reports/present/tables/collectives.h"
#include "reports/present/tables/kernels.h"
#include "support/text/text.h"
#include "trace/model/chrome_terms.h"

namespace scalescope::query {
namespace {

using reports::Bucket;
using reports::Ledger;
using reports::Run;

/// SQLite keeps a program's mark in the header.
constexpr std::string_view application_mark = "scop";
constexpr int32_t application_id = 0x73636F70;
constexpr size_t application_id_at = 68;

/// A kernel's name has hundreds of bytes, so `slices` is a view that looks it up.
constexpr std::string_view schema = R"(
PRAGMA application_id = {application_id};
PRAGMA user_version = 1;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE runs (run TEXT, source TEXT, devices INTEGER, steps INTEGER, step_ns REAL, global_batch INTEGER,
  samples_per_s REAL, baseline TEXT, speedup REAL, fix TEXT, measured_gain REAL, verdict TEXT);
CREATE TABLE devices (run TEXT, rank INTEGER, device INTEGER, name TEXT, steps INTEGER, total_ns INTEGER{buckets});
CREATE TABLE findings (run TEXT, position INTEGER, cause TEXT, title TEXT, alternatives TEXT, culprits TEXT,
  lost_ns_per_step INTEGER, share REAL, speedup_if_removed REAL, file TEXT, line INTEGER, function TEXT, advice TEXT);
CREATE TABLE steps (run TEXT, rank INTEGER, device INTEGER, step INTEGER, start_ns INTEGER, total_ns INTEGER{buckets});
CREATE TABLE kernels (run TEXT, name TEXT, operator TEXT, calls INTEGER, total_ns INTEGER, compute_ns INTEGER,
  mean_ns REAL, min_ns INTEGER, max_ns INTEGER);
CREATE TABLE collectives (run TEXT, collective INTEGER, rank INTEGER, device INTEGER, step INTEGER, name TEXT,
  operation TEXT, group_name TEXT, group_size INTEGER, bytes INTEGER, start_ns INTEGER, duration_ns INTEGER,
  wait_ns INTEGER, transfer_ns INTEGER, exposed_wait_ns INTEGER, exposed_transfer_ns INTEGER, bus_gbs REAL,
  last_rank INTEGER, last_device INTEGER);
CREATE TABLE slice_names (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE slice_tracks (id INTEGER PRIMARY KEY, run TEXT, rank INTEGER, device INTEGER, track TEXT);
CREATE TABLE slice_rows (id INTEGER PRIMARY KEY, track INTEGER, step INTEGER, kind TEXT, name INTEGER,
  start_ns INTEGER, duration_ns INTEGER, parent INTEGER, launch INTEGER, bytes INTEGER);
CREATE VIEW slices AS SELECT run, s.id AS id, rank, device, t.track AS track, step, kind, n.name AS name, start_ns,
  duration_ns, parent, launch, bytes
  FROM slice_rows s JOIN slice_tracks t ON t.id = s.track JOIN slice_names n ON n.id = s.name;
)";

template <class Value>
std::optional<Value> if_known(bool known, Value value) {
  return known ? std::optional(value) : std::nullopt;
}

std::optional<std::string_view> name_if_any(const Trace& trace, NameId name) {
  if (name == no_id) return {};
  return trace.names()[name];
}

void end_with_buckets(TableWriter& table, const reports::PerBucket<int64_t>& ns) {
  table.add(ns.sum());
  for (const Bucket bucket : reports::all_buckets) table.add(ns[bucket]);
  table.end_row();
}

void add_run(const Connection& database, const Run& run) {
  TableWriter runs(database, "runs");
  const std::string_view baseline = baseline_name(run);
  runs.add(run.label.name, reports::name_of(run.source), run.devices, run.steps,
           if_known(run.step_ns.has_value(), run.step_ns ? run.step_ns->mean : 0),
           if_known(run.global_batch > 0, run.global_batch), run.samples_per_s,
           if_known(!baseline.empty(), baseline),
           if_known(run.scaling.has_value(), run.scaling ? run.scaling->speedup : 0),
           if_known(run.label.fix.has_value(), run.label.fix ? run.label.fix->name : ""),
           if_known(run.measured_gain.has_value(), run.measured_gain ? run.measured_gain->ratio : 0),
           name_of(run.verdict))
      .end_row();
  TableWriter devices(database, "devices");
  for (const reports::LedgerRow& row : run.ledger)
    end_with_buckets(devices.add(run.label.name, row.rank, row.device, row.name, row.steps), row.buckets_ns);
}

/// As JSON, for SQLite's json_each().
std::string culprits_of(const Run& run, const reports::Finding& finding) {
  std::vector<std::string> culprits;
  culprits.reserve(finding.culprits.size());
  for (const size_t index : finding.culprits) {
    // Those of a monitor's log are the GPUs' own numbers.
    culprits.push_back(
        index < run.ledger.size()
            ? fmt::format(R"({{"rank":{},"device":{}}})", run.ledger[index].rank, run.ledger[index].device)
            : fmt::format(R"({{"rank":null,"device":{}}})", index));
  }
  return "[" + join(culprits, ",") + "]";
}

void add_findings(const Connection& database, const Run& run) {
  TableWriter table(database, "findings");
  int position = 0;
  for (const reports::Finding& finding : run.findings) {
    const bool placed = !finding.where.empty();
    const SourceLine line = placed ? finding.where.front() : SourceLine();
    table
        .add(run.label.name, ++position, finding.cause, finding.title,
             if_known(!finding.alternatives.empty(), join(finding.alternatives, ", ")),
             culprits_of(run, finding), finding.lost_ns_per_step, finding.share, finding.speedup_if_removed,
             if_known(placed, line.file), if_known(placed, line.line), if_known(placed, line.function),
             finding.advice)
        .end_row();
  }
}

/// Writes the tables that come from traces, one run after another.
class TraceTables {
 public:
  explicit TraceTables(const Connection& database) : database_(database) {}

  void add_steps(const Run& run, const Ledger& ledger) {
    TableWriter table(database_, "steps");
    const bool only_timed = count_of(run, Defect::work_not_traced) > 0;
    for (const reports::DeviceLedger& device : ledger.devices()) {
      std::vector<reports::PerBucket<int64_t>> steps(static_cast<size_t>(device.totals.steps));
      for (const reports::Segment& segment : device.segments)
        steps[segment.step][only_timed ? Bucket::unknown : segment.bucket] += segment.duration_ns();
      for (size_t step = 0; step < steps.size(); ++step) {
        table.add(run.label.name, device.totals.rank, device.totals.device, step,
                  device.step_bounds_ns[step]);
        end_with_buckets(table, steps[step]);
      }
    }
  }

  void add_kernels(const Run& run, const Ledger& ledger) {
    TableWriter table(database_, "kernels");
    for (const reports::KernelRow& row : list_kernels(ledger)) {
      table
          .add(run.label.name, ledger.trace().names()[row.name],
               name_if_any(ledger.trace(), row.launching_operator), row.calls, row.total_ns, row.compute_ns,
               static_cast<double>(row.total_ns) / static_cast<double>(row.calls), row.shortest_ns,
               row.longest_ns)
          .end_row();
    }
  }

  void add_collectives(const Run& run, const Ledger& ledger) {
    const Trace& trace = ledger.trace();
    TableWriter table(database_, "collectives");
    for (const reports::MemberRow& row : list_members(ledger)) {
      const reports::LedgerRow& own = ledger.devices()[row.device].totals;
      const reports::LedgerRow& last = ledger.devices()[row.last_device.value_or(0)].totals;
      const SliceDetail& detail = trace.detail(row.work);
      const CollectiveOp operation = trace.operation(row.work);
      table
          .add(run.label.name, row.collective, own.rank, own.device, row.step, trace.name(row.work),
               if_known(operation != CollectiveOp::none, chrome::term(chrome::collective_ops, operation)),
               name_if_any(trace, detail.group), if_known(detail.group_size > 0, detail.group_size),
               if_known(detail.bytes >= 0, detail.bytes), trace.start_ns(row.work),
               trace.duration_ns(row.work), row.wait_ns, row.transfer_ns, row.exposed_wait_ns,
               row.exposed_transfer_ns, row.bus_gbs, if_known(row.last_device.has_value(), last.rank),
               if_known(row.last_device.has_value(), last.device))
          .end_row();
    }
  }

  void add_slices(const Run& run, const Ledger& ledger) {
    const Trace& trace = ledger.trace();
    TableWriter names(database_, "slice_names");
    for (size_t name = 0; name < trace.names().size(); ++name)
      names.add(first_name_ + name, trace.names()[name]).end_row();
    TableWriter tracks(database_, "slice_tracks");
    TableWriter slices(database_, "slice_rows");
    const auto id_of = [&](SliceId slice) { return if_known(slice != no_id, first_slice_ + slice); };
    for (TrackId id = 0; id < trace.tracks().size(); ++id) {
      const Track& track = trace.tracks()[id];
      const bool stream = track.kind == TrackKind::stream;
      const std::string name =
          !track.name.empty() ? track.name : fmt::format("{} {}", stream ? "stream" : "thread", track.id);
      tracks.add(first_track_ + id, run.label.name, track.rank, if_known(stream, track.device), name)
          .end_row();
      for (const SliceId slice : trace.slices_of(id)) {
        const std::vector<int64_t>& bounds_ns = stream
                                                    ? ledger.devices()[ledger.device_of(slice)].step_bounds_ns
                                                    : ledger.steps().ranks.at(track.rank).bounds_ns;
        const int64_t bytes = trace.detail(slice).bytes;
        slices
            .add(id_of(slice), first_track_ + id, reports::step_at(bounds_ns, trace.start_ns(slice)),
                 chrome::term(chrome::slice_kinds, trace.kind(slice)), first_name_ + trace.name_id(slice),
                 trace.start_ns(slice), trace.duration_ns(slice), id_of(trace.parent(slice)),
                 id_of(trace.launch(slice)), if_known(bytes >= 0, bytes))
            .end_row();
      }
    }
    first_name_ += trace.names().size();
    first_track_ += trace.tracks().size();
    first_slice_ += trace.slice_count();
  }

 private:
  const Connection& database_;
  size_t first_name_ = 0;  // Ids go on from run to run.
  size_t first_track_ = 0;
  size_t first_slice_ = 0;
};

struct TraceTable {
  const char* name;
  void (TraceTables::*add)(const Run&, const Ledger&);
};
constexpr std::array<TraceTable, 4> trace_tables{{{"steps", &TraceTables::add_steps},
                                                  {"kernels", &TraceTables::add_kernels},
                                                  {"collectives", &TraceTables::add_collectives},
                                                  {"slice_rows", &TraceTables::add_slices}}};

}  // namespace

void create_tables(const Connection& database) {
  std::string buckets;
  for (const Bucket bucket : reports::all_buckets) buckets += fmt::format(", {}_ns INTEGER", name_of(bucket));
  database.execute(fmt::format(fmt::runtime(schema), fmt::arg("application_id", application_id),
                               fmt::arg("buckets", buckets)));
}

std::vector<std::string> fill_tables(const Connection& database, const Results& results,
                                     const TableChoice& choice) {
  std::vector<TraceTable> wanted(trace_tables.begin(), trace_tables.end());
  std::erase_if(
      wanted, [&](const TraceTable& table) { return choice.tables && !choice.tables->contains(table.name); });
  std::vector<std::string> excerpts;
  TraceTables tables(database);
  database.execute("BEGIN");
  for (size_t index = 0; index < results.report().runs.size(); ++index) {
    if (choice.run.value_or(index) != index) continue;
    const Run& run = results.report().runs[index];
    add_run(database, run);
    add_findings(database, run);
    if (wanted.empty() || run.counters) continue;
    const auto trace = results.open_trace(index);
    const Ledger ledger(*trace, run.devices);
    for (const TraceTable& table : wanted) (tables.*table.add)(run, ledger);
    if (reports::is_excerpt(ledger, run)) {
      excerpts.push_back(fmt::format(
          "the trace of {} holds {} of its {}, and so do the tables that come from it", quote(run.label.name),
          ledger.devices().front().totals.steps, reports::counted(run.steps, "step")));
    }
  }
  database.execute("COMMIT");
  return excerpts;
}

bool holds_our_tables(std::string_view head) {
  return head.starts_with("SQLite format 3") && head.size() > application_id_at &&
         head.substr(application_id_at).starts_with(application_mark);
}

}  // namespace scalescope::query
