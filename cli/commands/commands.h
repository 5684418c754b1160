#pragma once

// Each command takes its parsed arguments and returns the exit status. main.cpp alone knows the parser.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace scalescope::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

/// What every command is given.
struct Invocation {
  std::string version;
  std::string command_line;  // Quoted for a shell. Of a recorded command it has only what may be shared.
  std::string json;          // Where --json goes: a file, "-" for standard output, or empty.
};

int list_command(const Invocation& invocation);

struct RunArguments {
  std::string scenario;
  std::string backend = "auto";
  std::vector<std::string> devices;  // Each a list with commas, like `fixes`.
  std::vector<std::string> assignments;
  std::vector<std::string> fixes;
  std::string repeat = "1";
  std::vector<std::string> hardware;
  std::optional<double> anchor;
  bool brief = false;
  std::string probe = "on";
  std::filesystem::path out;
};
int run_command(const Invocation& invocation, const RunArguments& arguments);

struct PlanArguments {
  std::string model;
  std::vector<std::string> hardware;
  std::vector<std::string> devices;  // Each a list with commas.
  std::vector<std::string> assignments;
  int64_t sequence = 0;  // 0 where not given, like the batch.
  int64_t global_batch = 0;
  std::optional<double> tokens;
  std::optional<double> price;
  std::string anchor;
  std::string html;
};
int plan_command(const Invocation& invocation, const PlanArguments& arguments);

struct DoctorArguments {
  std::string backend = "auto";
  std::filesystem::path out;
  std::filesystem::path from;         // A log of nccl-tests, to be used instead of measuring,
  std::vector<std::string> hardware;  // and the profile that it is laid over.
};
int doctor_command(const Invocation& invocation, const DoctorArguments& arguments);

struct RecordArguments {
  std::vector<std::string> command;
  std::filesystem::path out;
  double delay_s = 0;
  std::optional<double> duration_s;
  bool no_python = false;
  bool no_cuda_events = false;
  bool keep_slow = false;
};
int record_command(const Invocation& invocation, const RecordArguments& arguments);

struct ScaleArguments {
  std::vector<std::string> command;
  std::vector<std::string> devices;  // Each a list with commas, like `batches`.
  std::vector<std::string> batches;
  int64_t steps = 50;
  int64_t warm_up = 5;
  int64_t repeat = 1;
  double timeout_s = 900;
  double grace_s = 30;
  std::filesystem::path out;
};
int scale_command(const Invocation& invocation, const ScaleArguments& arguments);

struct ExplainArguments {
  std::vector<std::filesystem::path> paths;
  std::vector<std::filesystem::path> baseline;
  int32_t devices = 0;  // 0 where not given, like the batches.
  int64_t batch = 0;
  int64_t baseline_batch = 0;
  int64_t dataset_size = 0;
  double epochs = 0;
  int64_t steps_per_epoch = 0;
  int64_t iterations = 0;
  double baseline_epochs = 0;
  int64_t baseline_steps_per_epoch = 0;
  int64_t baseline_iterations = 0;
  double table_mb = 0;
  double step_time_ns = 0;
  std::vector<std::string> what_if;
  std::vector<std::string> hardware;  // For a projection: a profile, and any "figure=value".
  double gradient_mb = 0;
};
int explain_command(const Invocation& invocation, const ExplainArguments& arguments);

struct EstimateArguments {
  std::vector<std::string> timings;
  std::map<std::string, std::string> shared;  // What holds for all of them, by the name of its flag.
};
int estimate_command(const Invocation& invocation, const EstimateArguments& arguments);

struct CompareArguments {
  std::filesystem::path a;
  std::filesystem::path b;
  std::string threshold = "5";  // Percent.
  bool allow_missing = false;
  bool strict = false;
  std::optional<std::string> min_efficiency;  // Percent.
  std::string html;
  std::string markdown;
};
int compare_command(const Invocation& invocation, const CompareArguments& arguments);

struct QueryArguments {
  std::vector<std::string> words;  // The paths, and then the SQL.
  std::string run;
};
int query_command(const Invocation& invocation, const QueryArguments& arguments);

struct ExportArguments {
  std::vector<std::filesystem::path> paths;
  std::string chrome;  // Each a file, "-" for standard output, or empty.
  std::string csv;
  std::string html;
  std::string sqlite;
  std::string run;
};
int export_command(const ExportArguments& arguments);

struct ViewArguments {
  std::vector<std::filesystem::path> paths;
  std::filesystem::path screenshot;
  std::string view = "overview";
  std::string run;
  std::string size;
  std::string theme = "light";
  bool critical_path = false;
  bool predicted = false;
};
int view_command(const ViewArguments& arguments);

}  // namespace scalescope::cli
