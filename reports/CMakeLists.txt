scalescope_library(reports
  SOURCES
    damage.cpp digest.cpp explain.cpp headline.cpp phrases.cpp report.cpp scaling.cpp statistics.cpp verdict.cpp
    scaling_text.cpp vocabulary.cpp waterfall.cpp
    curves.cpp training_text.cpp writers/html/quality_charts.cpp
    schedule.cpp training.cpp causes/duplicated_data.cpp causes/fewer_updates.cpp
    reader/read_training.cpp writers/training_json.cpp
    advice/advice.cpp advice/batch_texts.cpp advice/clues.cpp advice/collectives.cpp
    advice/doubt.cpp advice/exchange_texts.cpp advice/host_texts.cpp advice/input_texts.cpp advice/memory.cpp
    advice/placement_texts.cpp advice/terms.cpp advice/texts.cpp advice/withholding.cpp
    ledger/classify.cpp ledger/host_only.cpp ledger/ledger.cpp ledger/roster.cpp ledger/step_times.cpp
    ledger/steps.cpp ledger/threads.cpp ledger/provenance.cpp ledger/work_by_end.cpp
    ledger/unmarked/beats.cpp ledger/unmarked/cycle.cpp ledger/unmarked/infer.cpp
    causes/allocation.cpp causes/charge.cpp causes/exposed_communication.cpp causes/host_parameters.cpp
    causes/host_sync.cpp causes/input_bound.cpp causes/launch_bound.cpp causes/rules.cpp
    causes/serial_section.cpp causes/serialized_replicas.cpp causes/slow_copies.cpp causes/small_batch.cpp
    causes/small_collectives.cpp causes/straggler.cpp causes/summary_overhead.cpp causes/unused_device.cpp
    writers/json.cpp writers/screen.cpp writers/summary.cpp writers/table.cpp
    writers/timeline.cpp writers/comparison.cpp writers/csv.cpp writers/terminal_colour.cpp
    writers/chrome/chrome.cpp writers/chrome/layout.cpp
    reader/field.cpp reader/read_report.cpp
    compare/gate.cpp compare/kernels.cpp compare/matching.cpp compare/ratio.cpp compare/runs.cpp
    writers/html/markup.cpp writers/html/page.cpp writers/html/scaling_charts.cpp writers/html/style.cpp
    writers/html/time_charts.cpp
    writers/predictions.cpp
    what_if/answer.cpp what_if/device_waits.cpp what_if/edit.cpp what_if/projection.cpp what_if/question.cpp
    what_if/removal.cpp what_if/replay.cpp what_if/replay_graph.cpp what_if/replay_timeline.cpp
    what_if/stragglers.cpp what_if/thread_waits.cpp
  PUBLIC scalescope_trace)
add_subdirectory(counters)
add_subdirectory(estimate)
