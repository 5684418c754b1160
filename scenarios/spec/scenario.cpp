#include "scenarios/spec/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "scenarios/spec/catalog.h"
#include "support/error.h"
#include "support/json/json_field.h"
#include "support/text/suggest.h"
#include "support/text/text.h"

namespace scalescope::scenarios {
namespace {

namespace fs = std::filesystem;

constexpr int64_t scenario_format = 1;

/// A value or a list of them, as the command line would give them.
std::vector<std::string> as_words(const JsonField& owner, const std::string& field) {
  const JsonField given = owner[field];
  const Json& value = given.value();
  std::vector<std::string> words;
  for (const Json& each : value.is_array() ? value : Json::array({value})) {
    if (each.is_structured() || each.is_null()) given.refuse("a value or a list of values");
    words.push_back(each.is_string() ? each.get<std::string>() : each.dump());
  }
  return words;
}

/// Says where in the file an error of `parse` arose.
template <class Parse>
auto located(const JsonField& owner, const Parse& parse) {
  try {
    return parse();
  } catch (const InputError& error) {
    owner.fail(error.what());
  }
}

int64_t read_count(const JsonField& owner, const std::string& field, double most, double least = 1) {
  if (!owner.has(field)) return 1;
  const std::vector<std::string> words = as_words(owner, field);
  if (words.size() != 1) owner[field].refuse("one number");
  return located(owner, [&] { return parse_whole(field, words[0], least, most); });
}

ReportedQuantity measure_of(std::string_view unit) {
  if (unit == "images/s" || unit == "samples/s") return ReportedQuantity::samples_per_s;
  if (unit == "ms/step") return ReportedQuantity::step_ms;
  if (unit == "ms/step loading") return ReportedQuantity::loading_ms;
  if (unit == "s/epoch") return ReportedQuantity::epoch_s;
  if (unit == "MB") return ReportedQuantity::memory_mb;
  return unit == "% busy" ? ReportedQuantity::busy_percent : ReportedQuantity::none;
}

class ScenarioReader {
 public:
  ScenarioReader(const Json& file, const std::string& origin) : file_(file, origin), path_(origin) {}

  Scenario read() const {
    if (read_count(file_, "format", 1e9) != scenario_format) {
      file_.fail(fmt::format("it is of a newer format; this release reads format {}", scenario_format));
    }
    file_.allow_only({"format", "name", "description", "devices", "options", "gpu_options", "extra_runs",
                      "fixes", "reported", "hardware", "variants", "share_devices", "cpu_note", "sim_note"});
    Scenario scenario{file_["name"].text_or(path_.stem().native()),
                      file_["description"].text_or(""),
                      {1, 2},
                      read_axes(file_, "options"),
                      read_axes(file_, "gpu_options")};
    scenario.hardware = anchored("hardware", file_["hardware"].text_or(scenario.hardware));
    if (file_.has("devices")) {
      const std::vector<std::string> counts = as_words(file_, "devices");
      scenario.devices = located(file_, [&] { return parse_device_counts(counts); });
    }
    for (const JsonField& run : entries("extra_runs", {"devices", "options"})) {
      scenario.extra_runs.push_back(
          {static_cast<int>(read_count(run, "devices", max_devices)), read_single_values(run)});
    }
    scenario.share_devices = file_["share_devices"].flag_or(false);
    scenario.cpu_note = file_["cpu_note"].text_or("");
    scenario.sim_note = file_["sim_note"].text_or("");
    for (const JsonField& variant : entries("variants", {"name", "options", "hold", "batch_factor"})) {
      const std::string name = variant["name"].text();
      if (name.empty() || std::ranges::count(scenario.variants, name, &ScenarioVariant::name) > 0)
        variant["name"].refuse("a word that no other variant has");
      scenario.variants.push_back({name, read_change(variant)});
    }
    for (const JsonField& fix : entries("fixes", {"name", "description", "price", "options", "batch_factor",
                                                  "hold", "one_device", "needs_gpu", "variant"})) {
      scenario.fixes.push_back(read_fix(fix, scenario));
    }
    for (const JsonField& figure :
         entries("reported", {"label", "devices", "value", "unit", "machine", "options", "fit", "device"})) {
      scenario.reported.push_back(read_figure(figure, scenario.reported));
    }
    return scenario;
  }

 private:
  std::vector<JsonField> entries(std::string_view field, const std::vector<std::string>& allowed) const {
    std::vector<JsonField> objects;
    for (const JsonField& entry : file_[field].items()) {
      objects.emplace_back(entry.value(),
                           fmt::format("{}: {}, entry {}", file_.where(), field, objects.size() + 1));
      objects.back().allow_only(allowed);
    }
    return objects;
  }

  ScenarioFix read_fix(const JsonField& fix, const Scenario& scenario) const {
    const std::string name = fix["name"].text();
    if (name.empty() || name == "all" || name.find(',') != std::string::npos) {
      fix["name"].refuse("a word without commas, other than \"all\"");
    }
    if (std::ranges::any_of(scenario.fixes,
                            [&](const ScenarioFix& other) { return other.label.name == name; })) {
      fix.fail(fmt::format("the name {} is taken", quote(name)));
    }
    const std::string variant = fix["variant"].text_or("");
    if (!variant.empty() && std::ranges::count(scenario.variants, variant, &ScenarioVariant::name) == 0)
      fix["variant"].refuse("the name of one of the scenario's variants");
    return {{name, fix["description"].text_or(""), fix["price"].text_or("")},
            read_change(fix),
            fix["one_device"].flag_or(false),
            fix["needs_gpu"].flag_or(false),
            variant};
  }

  SettingsChange read_change(const JsonField& owner) const {
    const std::string hold = owner["hold"].text_or("");
    if (!hold.empty() && !is_batch_option(hold)) owner["hold"].refuse("global_batch or batch_per_device");
    return {read_single_values(owner), hold, read_count(owner, "batch_factor", 1e4)};
  }

  ReportedFigure read_figure(const JsonField& entry, const std::vector<ReportedFigure>& earlier) const {
    const int64_t devices = read_count(entry, "devices", 1e6, entry.has("options") ? 1 : 0);
    ReportedFigure figure{
        .reported = {entry["label"].text(), static_cast<int32_t>(devices), entry["value"].number(),
                     entry["unit"].text(), entry["machine"].text_or("")},
        .options = read_single_values(entry)};
    // Only a figure that says which job it is of can be simulated.
    if (entry.has("options")) figure.measure = measure_of(figure.reported.unit);
    if (entry.has("device"))
      figure.device = static_cast<int>(read_count(entry, "device", static_cast<double>(devices - 1), 0));
    const std::vector<std::string> fits{"none", "kernels", "epoch", "profile"};
    const auto fit = std::ranges::find(fits, to_lower(entry["fit"].text_or("none")));
    if (fit == fits.end()) entry.fail(unknown_choice("fit", entry["fit"].text(), fits));
    figure.fit = static_cast<FittedPart>(fit - fits.begin());
    if (figure.fit == FittedPart::kernels || figure.fit == FittedPart::epoch)
      check_fit(entry, figure, earlier);
    return figure;
  }

  static void check_fit(const JsonField& entry, const ReportedFigure& figure,
                        const std::vector<ReportedFigure>& earlier) {
    if (figure.reported.devices != 1 || figure.reported.value <= 0)
      entry.fail("only a figure of one device that is above 0 can be fitted");
    if (std::ranges::count(earlier, figure.fit, &ReportedFigure::fit) > 0)
      entry.fail("an earlier figure already has this fit");
    if (figure.fit == FittedPart::epoch && figure.measure != ReportedQuantity::epoch_s)
      entry.fail("fitting the epoch needs \"options\" and the unit s/epoch");
    if (figure.fit == FittedPart::kernels && figure.measure != ReportedQuantity::step_ms &&
        figure.measure != ReportedQuantity::samples_per_s)
      entry.fail("fitting the kernels needs \"options\" and the unit ms/step, images/s or samples/s");
  }

  OptionAxes read_single_values(const JsonField& owner) const {
    OptionAxes axes = read_axes(owner, "options");
    for (const OptionAxis& axis : axes) {
      if (axis.values.size() > 1)
        owner.fail(fmt::format("{} takes one value here, not a list", printable(axis.option)));
    }
    return axes;
  }

  OptionAxes read_axes(const JsonField& owner, std::string_view field) const {
    const JsonField options = owner[field];
    OptionAxes axes;
    for (const std::string& option : options.keys()) {
      const std::vector<std::string> words = as_words(options, option);
      located(options, [&] { add_axis(axes, parse_axis(option, words)); });
      for (OptionValue& value : axes.back().values) anchor_path(axes.back().option, value);
    }
    return axes;
  }

  void anchor_path(const std::string& option, OptionValue& value) const {
    if (option != "model" && option != "data") return;
    auto& text = std::get<std::string>(value);
    if (option != "data" || text != "synthetic") text = anchored(option, text);
  }

  /// A path in a file is relative to that file, wherever the program is started.
  std::string anchored(std::string_view kind, const std::string& text) const {
    if (is_shipped(kind, text)) return text;
    std::error_code ignored;
    const fs::path beside = path_.parent_path() / text;
    // A bare word that names no file is more likely a misspelt shipped name.
    return text.find_first_of("./") != std::string::npos || fs::exists(beside, ignored) ? beside.native()
                                                                                        : text;
  }

  JsonField file_;
  fs::path path_;
};

}  // namespace

Scenario load_scenario(const std::string& name_or_path) {
  const Json file = load_document("scenario", name_or_path);
  if (file.contains("layers")) {
    throw InputError(fmt::format("{0} is a model, not a scenario; try: run data-parallel --set model={0}",
                                 quote(name_or_path)));
  }
  return ScenarioReader(file, name_or_path).read();
}

std::vector<int> parse_device_counts(const std::vector<std::string>& counts) {
  std::vector<int> devices;
  devices.reserve(counts.size());
  for (const std::string& count : counts)
    devices.push_back(static_cast<int>(parse_whole("devices", count, 1, max_devices)));
  if (devices.empty()) throw InputError("devices is given no value");
  std::ranges::sort(devices);
  if (const auto twice = std::ranges::adjacent_find(devices); twice != devices.end()) {
    throw InputError(fmt::format("devices is given {} twice; `run --repeat` reruns a sweep", *twice));
  }
  return devices;
}

}  // namespace scalescope::scenarios
