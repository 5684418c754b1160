#include "scenarios/spec/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "engine/layers/fields.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text/suggest.h"
#include "support/text/text.h"

namespace scalescope::scenarios {
namespace {

Option whole_option(std::string name, int64_t fallback, double least, double most, std::string help) {
  return {std::move(name), fallback, std::move(help), least, most};
}

Option choice_option(std::string name, std::vector<std::string> choices, std::string fallback,
                     std::string help) {
  return {.name = std::move(name),
          .fallback = std::move(fallback),
          .help = std::move(help),
          .choices = std::move(choices)};
}

/// People write both batch-per-device and Batch_Per_Device.
std::string normal_form(std::string_view name) {
  std::string result = to_lower(trim(name));
  std::ranges::replace(result, '-', '_');
  return result;
}

Option find_option(std::string_view name) {
  if (trim(name).starts_with(model_variable_prefix))
    return whole_option(std::string(trim(name)), 0, 0, engine::max_size, "");
  if (normal_form(name) == "devices")
    throw InputError("'devices' is no option: use --devices, or a scenario's \"devices\"");
  std::vector<std::string> names;
  for (const Option& option : all_options()) {
    if (option.name == normal_form(name)) return option;
    names.push_back(option.name);
  }
  throw InputError(unknown_choice("option", name, names));
}

double parse_number(const Option& option, std::string_view text, bool whole) {
  double number = NAN;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
    throw InputError(fmt::format("{} must be a {}number, not {}", printable(option.name),
                                 whole ? "whole " : "", quote(text)));
  }
  const double nearest_valid = std::clamp(whole ? std::round(number) : number, option.least, option.most);
  if (number != nearest_valid) {
    throw InputError(fmt::format("{} must be a {}number from {} to {}, not {}; the nearest is {}",
                                 printable(option.name), whole ? "whole " : "", option.least, option.most,
                                 printable(text), nearest_valid));
  }
  return number;
}

bool parse_flag(const Option& option, std::string_view text) {
  const std::vector<std::string> words{"false", "true", "off", "on", "no", "yes", "0", "1"};
  const auto found = std::ranges::find(words, to_lower(text));
  if (found == words.end()) throw InputError(unknown_choice(option.name, text, {"true", "false"}));
  return (found - words.begin()) % 2 == 1;
}

std::string parse_text(const Option& option, std::string_view text) {
  if (option.choices.empty()) return std::string(text);
  const auto found = std::ranges::find(option.choices, normal_form(text), normal_form);
  if (found == option.choices.end()) throw InputError(unknown_choice(option.name, text, option.choices));
  return *found;
}

OptionValue parse_value(const Option& option, std::string_view text) {
  if (text.empty()) throw InputError(fmt::format("{} is given an empty value", printable(option.name)));
  return std::visit(
      Overloaded{
          [&](bool) -> OptionValue { return parse_flag(option, text); },
          [&](int64_t) -> OptionValue { return static_cast<int64_t>(parse_number(option, text, true)); },
          [&](double) -> OptionValue { return parse_number(option, text, false); },
          [&](const std::string&) -> OptionValue { return parse_text(option, text); },
      },
      option.fallback);
}

bool sets_the_same(const OptionAxis& left, const OptionAxis& right) {
  return left.option == right.option || (is_batch_option(left.option) && is_batch_option(right.option));
}

}  // namespace

const std::vector<Option>& all_options() {
  static const std::vector<Option> options{
      {"model", std::string("small-cnn"), "a shipped model, a model file, or a Hugging Face config.json"},
      whole_option("sequence", 0, 0, 1e8, "tokens in a language model's sample; 0 is the model's own"),
      whole_option("batch_per_device", 32, 1, 1e7, "samples per device and step"),
      whole_option("global_batch", 0, 1, 1e7, "samples per step over all devices, instead"),
      whole_option("steps", 20, 1, 1e7, "measured steps"),
      whole_option("warmup_steps", 3, 0, 1e7, "steps before those; they train too"),
      choice_option("aggregation", {"allreduce", "tower", "host"}, "allreduce", "where parameters live"),
      {"overlap", true, "send gradients while backward runs"},
      {"bucket_mb", 25.0, "gradients sent at once; 0 is one for each layer", 0, 1e6},
      choice_option("optimizer", {"sgd", "momentum", "nesterov", "adam", "lazy-adam", "adamw", "auto"},
                    "auto", "the update rule; auto is momentum, but adamw for a language model on sim"),
      {"rate", 0.01, "the learning rate", 0, 1e3},
      choice_option("rate_scaling", {"none", "linear"}, "none",
                    "multiply the rate by the global batch over rate_batch"),
      whole_option("rate_batch", 0, 0, 1e7, "the batch that the rate is for; 0 is this job's on one device"),
      whole_option("rate_warmup_steps", 0, 0, 1e7, "updates over which the rate rises in a straight line"),
      whole_option("decay_every", 0, 0, 1e7, "updates between decays of the rate; 0 is never"),
      {"decay_at", std::string("never"), "updates at which the rate decays, such as 32000:48000"},
      {"decay_factor", 0.1, "what each decay multiplies the rate by", 0, 1},
      {"momentum", 0.9, "for momentum and nesterov", 0, 1},
      {"l2", 0.0, "adds l2 / 2 * sum(w^2) over the weights to the loss", 0, 1e3},
      {"fused_l2", false, "fold the L2 term into the update"},
      {"weight_decay", 0.01, "for adamw", 0, 1e3},
      {"clip_norm", 0.0, "scale the gradients down to this norm; 0 is never", 0, 1e9},
      choice_option("embedding", {"replicated", "sharded", "device", "host"}, "replicated",
                    "where tables live"),
      whole_option("summary_every", 0, 0, 1e7, "steps between summaries; 0 is never"),
      choice_option("histograms", {"off", "host", "device"}, "host", "where summaries are binned"),
      {"background_summaries", false, "bin and write summaries on another thread"},
      {"data", std::string("synthetic"), "synthetic, a folder of IDX or CIFAR-10 binary files, or a text"},
      whole_option("dataset_size", 0, 0, 1e9, "synthetic samples; 0 is about 16 MB of them"),
      choice_option("data_sharding", {"sharded", "duplicated"}, "sharded",
                    "whether devices get different samples"),
      choice_option("data_format", {"decoded", "jpeg"}, "decoded", "how images wait in memory"),
      whole_option("source_size", 0, 0, 8192, "height of the stored images; 0 is the model's"),
      {"augment", false, "crop and flip each sample at random"},
      whole_option("loader_workers", 1, 0, 64, "loader threads for each rank; 0 loads in the step"),
      {"uneven_factor", 1.0, "times as many pixels in the images of uneven_rank", 1, 1e4},
      whole_option("uneven_rank", 1, 0, 1e5, "the device with the larger images, if the job has it"),
      whole_option("prefetch", 2, 0, 64, "batches that the loader may have ready"),
      {"pinned_input", true, "stage batches in pinned memory, not pageable"},
      whole_option("accumulate", 1, 1, 1024, "micro-batches into which a device splits its batch"),
      {"no_sync", true, "exchange the gradients only after the last micro-batch"},
      choice_option("sharding", {"none", "optimizer", "gradients", "full"}, "none", "ZeRO's stages 0 to 3"),
      whole_option("shard_group", 0, 0, 1e5, "devices that share one copy of what is sharded; 0 is all"),
      {"prefetch_weights", true, "gather a block's weights while the one before it computes"},
      choice_option("reduce_precision", {"fp32", "bf16", "auto"}, "auto",
                    "of bf16 gradients in collectives; auto is bf16 where they are sharded"),
      choice_option("recompute", {"none", "full"}, "none",
                    "run each block again in place of keeping its activations"),
      {"length_spread", 1.0, "a device's longest sequences over its shortest, from step to step", 1, 1e3},
      {"group_by_length", false, "give all devices the same length in each step"},
      whole_option("checkpoint_every", 0, 0, 1e7, "steps between checkpoints; 0 is never"),
      {"background_checkpoints", false, "write checkpoints on another thread"},
      choice_option("loss_reduction", {"mean", "replica-mean", "sum"}, "mean", "whose gradient is followed"),
      {"sync_batch_norm", false, "normalize by the statistics of all devices"},
      whole_option("read_loss_every", 0, 0, 1e7, "steps between blocking reads of the loss; 0 is never"),
      choice_option("replicas", {"all", "first", "serial"}, "all", "which devices get the step, and how"),
      {"batch_skew", 1.0, "how many times the others' samples skewed_device gets", 1, 1e3},
      whole_option("skewed_device", 0, 0, 1e5, "the device that batch_skew is about"),
      {"reallocate", false, "free and allocate the activations in every step"},
      choice_option("precision", {"fp32", "tf32", "bf16", "auto"}, "auto",
                    "bf16 keeps master weights in fp32; auto is tf32 on GPUs that have it"),
      choice_option("attention", {"fused", "plain"}, "fused", "plain stores every pair's probability"),
      choice_option("host", {"auto", "compiled", "python"}, "auto",
                    "on sim, python is PyTorch in eager mode; auto is that for a language model"),
      {"time_convolutions", true, "on cuda, time cuDNN's algorithms and take the fastest"},
      {"graph", false, "issue each device's step as one CUDA graph"},
      {"collective_timeout", 60.0, "seconds until a collective on cuda counts as stuck", 0.01, 1e6},
      {"epochs", 0.0, "epochs of the whole training; 0 states none", 0, 1e9},
      {"divide_epochs", false, "divide the epochs by the device count"},
      whole_option("iterations", 0, 0, 1e12, "updates of the whole training, instead"),
      whole_option("epoch_samples", 0, 0, 1e12, "samples in an epoch; 0 is the size of the data"),
      whole_option("steps_per_epoch", 0, 0, 1e12, "makes an epoch this many steps, not a pass"),
      {"train_to_end", false, "run the whole training, in place of `steps`"},
      {"evaluate", false, "measure accuracy on the test split afterwards"},
      whole_option("evaluations", 0, 0, 1000, "points of a learning curve on the test split; 0 is none"),
      whole_option("test_samples", 0, 0, 1e9, "samples that each point is measured on; 0 is all"),
      whole_option("seeds", 1, 1, 100, "curves to train, from `seed` up"),
      {"target", 0.0, "the accuracy or mean IoU whose time is reported; 0 is none", 0, 1},
      {"check_parameters", false, "compare the first update with one device's"},
      whole_option("seed", 1, 0, 1e15, "of the weights, the data and its order"),
  };
  return options;
}

OptionAxis parse_axis(std::string_view option, const std::vector<std::string>& values) {
  const Option known = find_option(option);
  if (values.empty()) throw InputError(fmt::format("{} is given no value", printable(known.name)));
  OptionAxis axis{known.name};
  for (const std::string& text : values) {
    OptionValue value = parse_value(known, trim(text));
    if (std::ranges::count(axis.values, value) > 0) {
      throw InputError(fmt::format("{} is given {} twice; `run --repeat` reruns a sweep",
                                   printable(known.name), quote(text)));
    }
    axis.values.push_back(std::move(value));
  }
  return axis;
}

void add_axis(OptionAxes& axes, OptionAxis axis) {
  for (const OptionAxis& earlier : axes) {
    if (!sets_the_same(earlier, axis)) continue;
    throw InputError(earlier.option == axis.option
                         ? fmt::format("{0} is set twice; for a sweep, write {0}=A,B", printable(axis.option))
                         : "batch_per_device and global_batch are both set; give one of them");
  }
  axes.push_back(std::move(axis));
}

OptionAxes overlay(OptionAxes base, const OptionAxes& over) {
  for (const OptionAxis& axis : over) {
    std::erase_if(base, [&](const OptionAxis& old) { return sets_the_same(old, axis); });
    base.push_back(axis);
  }
  return base;
}

int64_t parse_whole(const std::string& what, std::string_view text, double least, double most) {
  return std::get<int64_t>(parse_value(whole_option(what, 0, least, most, ""), trim(text)));
}

bool is_batch_option(std::string_view option) {
  return option == "batch_per_device" || option == "global_batch";
}

std::string to_string(const OptionValue& value) {
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, value);
}

Settings::Settings() {
  for (const Option& option : all_options()) values_[option.name] = option.fallback;
  values_.erase("global_batch");
}

void Settings::set(const std::string& option, OptionValue value) {
  if (is_batch_option(option)) values_.erase(batch_option());
  values_[option] = std::move(value);
}

size_t Settings::choice_index(const std::string& option) const {
  const std::vector<std::string> choices = find_option(option).choices;
  return static_cast<size_t>(std::ranges::find(choices, text(option)) - choices.begin());
}

}  // namespace scalescope::scenarios
