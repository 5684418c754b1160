scalescope_library(reports
  SOURCES
    digest.cpp explain.cpp headline.cpp phrases.cpp report.cpp scaling.cpp statistics.cpp verdict.cpp
    vocabulary.cpp
    ledger/classify.cpp ledger/ledger.cpp ledger/roster.cpp ledger/step_times.cpp
    ledger/steps.cpp ledger/threads.cpp
    causes/allocation.cpp causes/charge.cpp causes/exposed_communication.cpp causes/host_parameters.cpp
    causes/host_sync.cpp causes/input_bound.cpp causes/launch_bound.cpp causes/rules.cpp
    causes/serial_section.cpp causes/serialized_replicas.cpp causes/slow_copies.cpp causes/small_batch.cpp
    causes/small_collectives.cpp causes/straggler.cpp causes/summary_overhead.cpp causes/unused_device.cpp
    writers/json.cpp writers/screen.cpp writers/summary.cpp writers/table.cpp
    writers/timeline.cpp writers/comparison.cpp writers/csv.cpp writers/terminal_colour.cpp
    writers/chrome/chrome.cpp writers/chrome/layout.cpp
    reader/field.cpp reader/read_report.cpp
    compare/kernels.cpp compare/matching.cpp compare/ratio.cpp compare/runs.cpp
    writers/html/markup.cpp writers/html/page.cpp writers/html/scaling_charts.cpp writers/html/style.cpp
    writers/html/time_charts.cpp
  PUBLIC scalescope_trace)
