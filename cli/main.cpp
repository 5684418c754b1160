#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <span>

#include "cli/commands/commands.h"
#include "cli/terminal/completion.h"
#include "cli/terminal/help.h"
#include "cli/terminal/numbers.h"
#include "cli/terminal/output.h"
#include "cli/version.h"
#include "reports/open/recorded_command.h"
#include "support/error.h"
#include "support/text/shell.h"
#include "support/text/suggest.h"
#include "support/text/text.h"

namespace scalescope::cli {
namespace {

/// The parser would reflow a footer's columns and examples.
class VerbatimFooter : public CLI::Formatter {
 public:
  explicit VerbatimFooter(std::string text) : text_(std::move(text)) {}
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return Formatter::make_help(app, std::move(name), mode) + "\n" + text_ + "\n";
  }

 private:
  std::string text_;
};

/// The parser's own conversions would read 010 as 8, and take 0x10 and nan.
template <class Whole>
CLI::Option* add_whole(CLI::App& command, const std::string& flag, Whole& into, int64_t most,
                       const std::string& help, int64_t least = 1) {
  const auto read = [&into, flag, least, most](const std::string& text) {
    into = static_cast<Whole>(parse_count(flag, text, most, least));
  };
  return command.add_option_function<std::string>(flag, read, help)->type_name("N");
}

template <class Real>
CLI::Option* add_real(CLI::App& command, const std::string& flag, Real& into, const std::string& help,
                      double least = -HUGE_VAL, double most = HUGE_VAL) {
  const auto read = [&into, flag, least, most](const std::string& text) {
    into = parse_real(flag, text, least, most);
  };
  return command.add_option_function<std::string>(flag, read, help)->type_name("N");
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", version_text);
    app_.footer("Exit status: 0 done, 1 a run failed or compare did not pass B, 2 bad usage or input.");
    app_.require_subcommand(0, 1);
    add_reporting("list", "List the scenarios, models, hardware profiles and options",
                  [this] { return list_command(invocation_); });
    add_run();
    add_scale();
    add_record();
    add_explain();
    add_plan();
    add_estimate();
    add_compare();
    add_query();
    add_export();
    add_doctor();
    add_view();
  }

  int run(std::span<char*> words) {
    if (words.size() > 1 && words[1] == std::string_view("--complete")) return complete(words.subspan(2));
    invocation_.command_line = quoted(words);
    words = take_recorded_command(words);
    if (!record_.command.empty()) invocation_.command_line = shareable_record_command(record_.command);
    if (!scale_.command.empty())
      invocation_.command_line = quoted(words) + " -- " + shareable_names(scale_.command);
    refuse_unknown_words(words.subspan(1));
    try {
      app_.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError(printable(error.what(), 500) + "; see --help");
    }
    if (app_.get_subcommands().empty()) throw InputError("a command is needed\n\n" + app_.help());
    return actions_.at(app_.get_subcommands().front()->get_name())();
  }

 private:
  static std::string quoted(std::span<char*> words) {
    std::string line = "scalescope";
    for (const char* word : words.subspan(1)) line += " " + shell_word(word);
    return line;
  }

  CLI::App& add(const std::string& name, const std::string& help, std::function<int()> action) {
    actions_[name] = std::move(action);
    return *app_.add_subcommand(name, help)->formatter(std::make_shared<VerbatimFooter>(help_footer(name)));
  }

  CLI::App& add_reporting(const std::string& name, const std::string& help, std::function<int()> action) {
    CLI::App& command = add(name, help, std::move(action));
    command
        .add_option("--json", invocation_.json,
                    "Also write JSON here; with -, standard output holds only the JSON")
        ->type_name("FILE");
    return command;
  }

  void add_run() {
    CLI::App& command = add_reporting("run", "Train a scenario and explain where scaling is lost",
                                      [this] { return run_command(invocation_, run_); });
    const auto add_repeatable = [&](const std::string& name, std::vector<std::string>& into,
                                    const std::string& form, const std::string& help) {
      command.add_option(name, into, help)->type_name(form)->allow_extra_args(false);
    };
    command.add_option("scenario", run_.scenario, "A name from `scalescope list`, a scenario file, or all")
        ->required()
        ->type_name("");
    command.add_option("--backend", run_.backend, "auto, cuda, cpu or sim")->type_name("NAME");
    command.add_option("--probe", run_.probe, "Off leaves CUPTI to another tool, and only times the steps")
        ->type_name("on|off");
    add_repeatable("--devices", run_.devices, "1,2,4", "The device counts to sweep");
    add_repeatable("--set", run_.assignments, "KEY=V1,V2", "Set an option; several values make an axis");
    add_repeatable("--fix", run_.fixes, "NAME|all", "Rerun with this fix and measure its gain");
    add_repeatable("--hardware", run_.hardware, "NAME|FILE|FIGURE=N",
                   "For sim: the machine, and changes to it, such as a log of nccl-tests");
    add_real(command, "--anchor", run_.anchor, "For sim: scale kernels so that one device gives this rate")
        ->type_name("SAMPLES_PER_S");
    command.add_flag("--brief", run_.brief, "Print only the verdict, and no progress");
    command.add_option("--repeat", run_.repeat, "Run the sweep N times, interleaved")->type_name("N");
    command.add_option("--out", run_.out, "The result folder (default: a new one under results/)")
        ->type_name("DIR");
  }

  void add_doctor() {
    CLI::App& command = add_reporting("doctor", "Measure this machine and write its hardware profile",
                                      [this] { return doctor_command(invocation_, doctor_); });
    command.add_option("--backend", doctor_.backend, "auto, cuda or cpu")->type_name("NAME");
    command.add_option("--out", doctor_.out, "The profile (default: results/hardware-BACKEND.json)")
        ->type_name("FILE");
    CLI::Option* from =
        command
            .add_option("--from", doctor_.from, "Measure nothing: take the links from a log of nccl-tests")
            ->type_name("LOG")
            ->excludes("--backend");
    command
        .add_option("--hardware", doctor_.hardware,
                    "The profile to lay them over (default: by the log's GPU)")
        ->type_name("NAME|FILE|FIGURE=N")
        ->allow_extra_args(false)
        ->needs(from);
  }

  void add_scale() {
    CLI::App& command =
        add_reporting("scale", "Run your own job on each number of devices, and explain its scaling",
                      [this] { return scale_command(invocation_, scale_); });
    command.add_option("--devices", scale_.devices, "The device counts")
        ->required()
        ->type_name("1,2,4")
        ->allow_extra_args(false);
    add_whole(command, "--steps", scale_.steps, 1'000'000, "The steps to record in each run (default: 50)");
    add_whole(command, "--warm-up", scale_.warm_up, 1'000'000, "The steps to skip before them (default: 5)",
              2);
    add_whole(command, "--repeat", scale_.repeat, 1000, "Run each count N times, interleaved");
    command
        .add_option("--batch", scale_.batches,
                    "The global batch, for all counts or for each, if it cannot be seen")
        ->type_name("N,...")
        ->allow_extra_args(false);
    add_real(command, "--timeout", scale_.timeout_s,
             "Give up a run after S seconds with no step (default: 900)")
        ->type_name("S");
    add_real(command, "--grace", scale_.grace_s,
             "Seconds from the interrupt to SIGTERM, and on to SIGKILL (default: 30)")
        ->type_name("S");
    command.add_option("--out", scale_.out, "The result folder (default: a new one under results/)")
        ->type_name("DIR");
  }

  void add_record() {
    CLI::App& command = add("record", "Run any program, trace it and its children, and explain the trace",
                            [this] { return record_command(invocation_, record_); });
    command.add_option("--out", record_.out, "The result folder (default: a new one under results/)")
        ->type_name("DIR");
    add_real(command, "--delay", record_.delay_s, "Start recording after S seconds")->type_name("S");
    add_real(command, "--duration", record_.duration_s,
             "Record for S seconds, and explain while the program goes on")
        ->type_name("S");
    command
        .add_flag("--keep-slow", record_.keep_slow,
                  "For a whole job: time every step, and keep the detail of a few")
        ->excludes("--delay");
    command.add_flag("--no-python", record_.no_python, "Do not mark the steps of PyTorch and Keras");
    command.add_flag("--no-cuda-events", record_.no_cuda_events, "Do not trace the waits between streams");
  }

  /// The parser never sees a program's words, because it would take lists and empty words apart.
  std::span<char*> take_recorded_command(std::span<char*> words) {
    const std::string name = words.size() < 2 ? "" : words[1];
    if (name != "record" && name != "scale") return words;
    std::vector<std::string>& command = name == "record" ? record_.command : scale_.command;
    const auto dashes = std::ranges::find(words, std::string_view("--"));
    if (dashes != words.end()) command.assign(dashes + 1, words.end());
    const auto asks_for_help = [](std::string_view word) { return word == "-h" || word == "--help"; };
    if (command.empty() && std::ranges::none_of(words, asks_for_help)) {
      throw InputError(name + " needs a program after --, as in: scalescope " +
                       (name == "record"
                            ? "record -- python train.py"
                            : "scale --devices 1,2 -- torchrun --nproc-per-node {devices} train.py"));
    }
    return {words.begin(), dashes};
  }

  void add_explain() {
    CLI::App& command = add_reporting("explain", "Explain a recorded job",
                                      [this] { return explain_command(invocation_, explain_); });
    command
        .add_option(
            "path", explain_.paths,
            "The ranks of one run, as trace files or a folder; or the output of nvidia-smi and its like, "
            "NCCL_DEBUG=INFO or nccl-tests; - is standard input")
        ->required()
        ->type_name("");
    CLI::Option* baseline =
        command.add_option("--baseline", explain_.baseline, "The same job on fewer devices")
            ->type_name("PATH")
            ->allow_extra_args(false);
    add_whole(command, "--devices", explain_.devices, 100'000, "The devices that the job was given");
    add_whole(command, "--batch", explain_.batch, 2'000'000'000, "The global batch");
    add_whole(command, "--baseline-batch", explain_.baseline_batch, 2'000'000'000,
              "The baseline's global batch")
        ->needs(baseline);
    command.add_option("--step-time", explain_.step_time_ns, "A step without the profiler, such as 33ms")
        ->transform(CLI::AsNumberWithUnit(std::map<std::string, double>{{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}},
                                          CLI::AsNumberWithUnit::UNIT_REQUIRED)
                        .description(""))
        ->check(CLI::Range(1e3, 1e14).description(""))
        ->type_name("TIME");
    add_schedule(command, baseline);
    add_what_if(command);
  }

  void add_schedule(CLI::App& command, CLI::Option* baseline) {
    const auto add_count = [&](const std::string& flag, int64_t& into, const std::string& help) {
      return add_whole(command, flag, into, 1'000'000'000'000'000, help);
    };
    const auto add_amount = [&](const std::string& flag, double& into, const std::string& help) {
      return add_real(command, flag, into, help, 0.001, 1e9);
    };
    add_count("--dataset-size", explain_.dataset_size, "The samples in the training set");
    add_amount("--epochs", explain_.epochs, "The length of the whole training");
    add_count("--iterations", explain_.iterations, "The same in steps");
    add_count("--steps-per-epoch", explain_.steps_per_epoch,
              "The steps of an epoch; by default, one pass over the set");
    add_amount("--baseline-epochs", explain_.baseline_epochs, "The baseline's, if they differ")
        ->needs(baseline);
    add_count("--baseline-iterations", explain_.baseline_iterations, "Likewise")->needs(baseline);
    add_count("--baseline-steps-per-epoch", explain_.baseline_steps_per_epoch, "Likewise")->needs(baseline);
    add_amount("--table-mb", explain_.table_mb, "Embedding tables on the host, with their optimizer state")
        ->type_name("MB");
  }

  void add_what_if(CLI::App& command) {
    command
        .add_option("--what-if", explain_.what_if,
                    "Replay with changes, joined by +: link, copies, kernels, host or input =2x or =free; "
                    "remove=CAUSE; skip=NAME; devices=2,4,8")
        ->type_name("CHANGE")
        ->allow_extra_args(false);
    command.add_option("--hardware", explain_.hardware, "The machine that devices=... projects onto")
        ->type_name("NAME|FILE|FIGURE=VALUE")
        ->allow_extra_args(false);
    add_real(command, "--gradient-mb", explain_.gradient_mb, "The gradients that it would exchange each step")
        ->type_name("MB");
  }

  void add_plan() {
    CLI::App& command =
        add_reporting("plan", "Say whether a language model fits, how fast, and on how many GPUs",
                      [this] { return plan_command(invocation_, plan_); });
    command.add_option("model", plan_.model, "A name from `scalescope list`, or a Hugging Face config.json")
        ->required()
        ->type_name("");
    command.add_option("--hardware", plan_.hardware, "The machine, and changes to it")
        ->type_name("NAME|FILE|FIGURE=N")
        ->allow_extra_args(false);
    command.add_option("--devices", plan_.devices, "The GPU counts to weigh (default: 1, 2, 4 and 8 nodes)")
        ->type_name("8,64")
        ->allow_extra_args(false);
    add_whole(command, "--sequence", plan_.sequence, 100'000'000, "The tokens in a sequence");
    add_whole(command, "--global-batch", plan_.global_batch, 10'000'000,
              "The sequences in an update (default: about a million tokens)");
    add_real(command, "--tokens", plan_.tokens, "The length of the whole training, such as 2e9", 1, 1e18);
    add_real(command, "--price", plan_.price, "What one GPU costs for an hour", 1e-6, 1e9);
    command
        .add_option("--anchor", plan_.anchor,
                    "A whole job's measured rate, on the fewest of --devices or on the GPUs after the @")
        ->type_name("TOKENS_PER_S[@GPUS]");
    command
        .add_option("--set", plan_.assignments,
                    "Hold an option of `run`, or limit its search to these values")
        ->type_name("KEY=V1,V2")
        ->allow_extra_args(false);
    command.add_option("--html", plan_.html, "Also write one self-contained page")->type_name("FILE");
  }

  void add_estimate() {
    CLI::App& command = add_reporting("estimate", "Say what a few timings alone can tell",
                                      [this] { return estimate_command(invocation_, estimate_); });
    command.add_option("timing", estimate_.timings, "One run each: its devices, its batch and its time")
        ->type_name("");
    for (const auto& [name, help] : {std::pair("samples", "The size of the data set"),
                                     {"batch", "The global batch, where a timing gives none"},
                                     {"batch-per-device", "Or the batch of each device"},
                                     {"epochs", "The schedule, where a timing gives none"},
                                     {"iterations", "Or the schedule in updates"}})
      command.add_option(std::string("--") + name, estimate_.shared[name], help)->type_name("N");
  }

  void add_compare() {
    CLI::App& command = add_reporting("compare", "Say whether B is slower than A, and what moved",
                                      [this] { return compare_command(invocation_, compare_); });
    command.add_option("a", compare_.a, "Before: a result folder, a report or a trace")
        ->required()
        ->type_name("");
    command.add_option("b", compare_.b, "After")->required()->type_name("");
    command.add_option("--threshold", compare_.threshold, "The smallest change that counts (default: 5)")
        ->type_name("PERCENT");
    command.add_flag("--allow-missing", compare_.allow_missing,
                     "Pass though B is cut off, or a run failed or is missing in it");
    command.add_flag("--strict", compare_.strict, "Fail any pair that is undecided");
    command
        .add_option("--min-efficiency", compare_.min_efficiency, "Fail if a run of B scales worse than this")
        ->type_name("PERCENT");
    command.add_option("--html", compare_.html, "Also write before and after as one page")->type_name("FILE");
    command
        .add_option("--markdown", compare_.markdown,
                    "Write a pull request's comment, by default to standard output")
        ->expected(0, 1)
        ->default_str("-")
        ->type_name("FILE");
  }

  void add_query() {
    CLI::App& command = add_reporting("query", "Ask the steps, kernels, collectives and findings, in SQL",
                                      [this] { return query_command(invocation_, query_); });
    command
        .add_option("path", query_.words,
                    "A result folder, a report, the traces of one run or exported tables; then the SQL")
        ->required()
        ->type_name("SQL");
    command.add_option("--run", query_.run, "Only this run, by name or by number from 1")
        ->type_name("NAME|N");
  }

  void add_export() {
    CLI::App& command = add("export", "Write results for a browser, Perfetto, a spreadsheet or SQLite",
                            [this] { return export_command(export_); });
    command.add_option("path", export_.paths, "A result folder, a report, or the traces of one run")
        ->required()
        ->type_name("");
    command.add_option("--chrome", export_.chrome, "One run's trace, for Perfetto")->type_name("FILE");
    command.add_option("--csv", export_.csv, "A row for each run")->type_name("FILE");
    command.add_option("--html", export_.html, "One self-contained page")->type_name("FILE");
    command.add_option("--sqlite", export_.sqlite, "The tables that `scalescope query` asks")
        ->type_name("FILE");
    command.add_option("--run", export_.run, "This run, not the one that the summary explains")
        ->type_name("NAME|N");
  }

  void add_view() {
    CLI::App& command = add("view", "Open results or traces in a window, or draw them into a picture",
                            [this] { return view_command(view_); });
    command.add_option("path", view_.paths, "Result folders, reports, or the ranks of one run")
        ->type_name("");
    command.add_option("--screenshot", view_.screenshot, "Write a picture instead; needs no display")
        ->type_name("FILE.png");
    command.add_option("--view", view_.view, "overview, timeline, compare, ranks or tables")
        ->type_name("NAME");
    command.add_option("--run", view_.run, "The run to show, by name or by number from 1")
        ->type_name("NAME|N");
    command.add_option("--size", view_.size, "In pixels, such as 1280x720")->type_name("WxH");
    command.add_option("--theme", view_.theme, "light or dark")->type_name("NAME");
    command.add_flag("--critical-path", view_.critical_path, "Mark the critical path in the timeline");
    command.add_flag("--predicted", view_.predicted, "Show the timeline replayed without the top cause");
  }

  FlagsByCommand flags_by_command() const {
    FlagsByCommand commands;
    for (const auto& [command, action] : actions_) {
      for (const CLI::Option* option : app_.get_subcommand(command)->get_options()) {
        for (const std::string& name : option->get_lnames())
          commands[command]["--" + name] = option->get_items_expected_max() > 0;
      }
    }
    return commands;
  }

  /// Prints the completions that the scripts in cli/shells ask for.
  int complete(std::span<char*> typed) const {
    const std::vector<std::string> words(typed.begin(), typed.end());
    for (const std::string& word : completions(words, flags_by_command())) std::puts(word.c_str());
    return exit_done;
  }

  /// The parser would refuse these too, but without the nearest choice.
  void refuse_unknown_words(std::span<char*> words) const {
    if (words.empty() || words[0][0] == '-') return;
    if (!actions_.contains(words[0]))
      throw InputError(unknown_choice("command", words[0], keys_of(actions_)));
    const std::vector<std::string> flags = keys_of(flags_by_command().at(words[0]));
    for (const std::string_view word : words) {
      if (word == "--") return;
      const std::string_view flag = word.substr(0, word.find('='));
      if (flag.starts_with("--") && std::ranges::count(flags, flag) == 0)
        throw InputError(unknown_choice("flag", flag, flags));
    }
  }

  CLI::App app_{"Why are N GPUs not N times faster, and what should you change?", "scalescope"};
  std::map<std::string, std::function<int()>> actions_;
  Invocation invocation_{.version = version_number()};
  RunArguments run_;
  DoctorArguments doctor_;
  RecordArguments record_;
  ScaleArguments scale_;
  ExplainArguments explain_;
  PlanArguments plan_;
  EstimateArguments estimate_;
  CompareArguments compare_;
  QueryArguments query_;
  ExportArguments export_;
  ViewArguments view_;
};

}  // namespace
}  // namespace scalescope::cli

int main(int count, char** words) {
  using namespace scalescope;
  // Past a file size limit, a write should fail like one to a full disk, not kill.
  std::signal(SIGXFSZ, SIG_IGN);
  return cli::exit_status_of([&] { return cli::CommandLine().run({words, static_cast<size_t>(count)}); });
}
