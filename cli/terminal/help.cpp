#include "cli/terminal/help.h"

#include <map>

#include "reports/estimate/reading/timing.h"

namespace scalescope::cli {

std::string help_footer(std::string_view command) {
  static const std::map<std::string_view, std::string_view> footers{
      {"list", R"(Example:
  scalescope list --json -)"},
      {"run", R"(Examples:
  scalescope run tower-alternation --fix all
  scalescope run data-parallel --backend sim --hardware h100-sxm-x8 --set model=resnet50)"},
      {"scale", R"(Example:
  scalescope scale --devices 1,2,4 -- torchrun --nproc-per-node {devices} train.py

{devices} is filled in. Without it, CUDA_VISIBLE_DEVICES shows the command that many GPUs.
The command really runs, and writes whatever it writes. One interrupt ends each run.)"},
      {"record", R"(Examples:
  scalescope record -- torchrun --nproc-per-node 8 train.py
  scalescope record --delay 120 --duration 10 -- python train.py

Exit status: the program's.)"},
      {"explain", R"(Examples:
  scalescope explain traces/
  scalescope explain traces-8-gpus/ --baseline traces-1-gpu/ --batch 256 --baseline-batch 32
  nvidia-smi | scalescope explain -)"},
      {"plan", R"(Example:
  scalescope plan llama3-8b --hardware h100-sxm-x8 --devices 8,64 --tokens 2e9 --price 2.5)"},
      {"estimate", estimate::syntax_help},
      {"compare", R"(Examples:
  scalescope compare results/before results/after --html changes.html
  scalescope compare results/before results/after --min-efficiency 80 --markdown comment.md

Exit status: 0 if B passes, 1 if it does not.)"},
      {"query",
       R"(Example:
  scalescope query traces/ "SELECT rank, avg(peer_wait_ns) / 1e6 AS wait_ms FROM steps GROUP BY rank"

The tables are runs, devices, findings, steps, kernels, collectives and slices.
PRAGMA table_info(steps) lists a table's columns. Times are nanoseconds.)"},
      {"export", R"(Examples:
  scalescope export traces/ --html report.html
  scalescope export results/train-1 --chrome perfetto.json --sqlite tables.sqlite)"},
      {"doctor", R"(Examples:
  scalescope doctor --out machine.json
  scalescope doctor --from all_reduce_perf.log --out machine.json)"},
      {"view", R"(Examples:
  scalescope view traces/
  scalescope view results/train-1 --view ranks --screenshot ranks.png)"},
  };
  return std::string(footers.at(command));
}

}  // namespace scalescope::cli
