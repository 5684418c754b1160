#include "scenarios/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "scenarios/catalog.h"
#include "support/error.h"
#include "support/json_object.h"
#include "support/text.h"

namespace scalescope::scenarios {
namespace {

namespace fs = std::filesystem;

constexpr int64_t scenario_format = 1;

/// A value or a list of them, as the command line would give them.
std::vector<std::string> as_words(const JsonObject& owner, const std::string& field) {
  const Json& value = owner.at(field);
  std::vector<std::string> words;
  for (const Json& each : value.is_array() ? value : Json::array({value})) {
    if (each.is_structured() || each.is_null()) owner.fail_field(field, "a value or a list of values");
    words.push_back(each.is_string() ? each.get<std::string>() : each.dump());
  }
  return words;
}

/// Says where in the file an error of `parse` arose.
template <class Parse>
auto located(const JsonObject& owner, const Parse& parse) {
  try {
    return parse();
  } catch (const InputError& error) {
    owner.fail(error.what());
  }
}

int64_t read_count(const JsonObject& owner, const std::string& field, double most) {
  if (!owner.has(field)) return 1;
  const std::vector<std::string> words = as_words(owner, field);
  if (words.size() != 1) owner.fail_field(field, "one number");
  return located(owner, [&] { return parse_whole(field, words[0], 1, most); });
}

class ScenarioReader {
 public:
  ScenarioReader(const Json& file, const std::string& origin) : file_(file, origin), path_(origin) {}

  Scenario read() const {
    if (read_count(file_, "format", 1e9) != scenario_format) {
      file_.fail(fmt::format("it is of a newer format; this release reads format {}", scenario_format));
    }
    file_.allow_only({"format", "name", "description", "devices", "options", "gpu_options", "extra_runs",
                      "fixes", "reported", "hardware"});
    Scenario scenario{file_.text("name", path_.stem().native()),
                      file_.text("description", ""),
                      {1, 2},
                      read_axes(file_, "options"),
                      read_axes(file_, "gpu_options")};
    scenario.hardware = anchored("hardware", file_.text("hardware", scenario.hardware));
    if (file_.has("devices")) {
      const std::vector<std::string> counts = as_words(file_, "devices");
      scenario.devices = located(file_, [&] { return parse_device_counts(counts); });
    }
    for (const JsonObject& run : entries("extra_runs", {"devices", "options"})) {
      scenario.extra_runs.push_back(
          {static_cast<int>(read_count(run, "devices", max_devices)), read_single_values(run)});
    }
    for (const JsonObject& fix :
         entries("fixes", {"name", "description", "price", "options", "batch_factor"})) {
      scenario.fixes.push_back(read_fix(fix, scenario.fixes));
    }
    for (const JsonObject& figure : entries("reported", {"label", "devices", "value", "unit", "machine"})) {
      scenario.reported.push_back({figure.text("label"),
                                   static_cast<int32_t>(read_count(figure, "devices", 1e6)),
                                   figure.number("value"), figure.text("unit"), figure.text("machine", "")});
    }
    return scenario;
  }

 private:
  std::vector<JsonObject> entries(std::string_view field, const std::vector<std::string>& allowed) const {
    std::vector<JsonObject> objects;
    for (const Json& entry : file_.array(field)) {
      objects.emplace_back(entry, fmt::format("{}: {}, entry {}", file_.where(), field, objects.size() + 1));
      objects.back().allow_only(allowed);
    }
    return objects;
  }

  ScenarioFix read_fix(const JsonObject& fix, const std::vector<ScenarioFix>& earlier) const {
    const std::string name = fix.text("name");
    if (name.empty() || name == "all" || name.find(',') != std::string::npos) {
      fix.fail_field("name", "a word without commas, other than \"all\"");
    }
    if (std::ranges::any_of(earlier, [&](const ScenarioFix& other) { return other.label.name == name; })) {
      fix.fail(fmt::format("the name {} is taken", quote(name)));
    }
    return {{name, fix.text("description", ""), fix.text("price", "")},
            read_single_values(fix),
            read_count(fix, "batch_factor", 1e4)};
  }

  Axes read_single_values(const JsonObject& owner) const {
    Axes axes = read_axes(owner, "options");
    for (const Axis& axis : axes) {
      if (axis.values.size() > 1)
        owner.fail(fmt::format("{} takes one value here, not a list", printable(axis.option)));
    }
    return axes;
  }

  Axes read_axes(const JsonObject& owner, std::string_view field) const {
    const JsonObject options(owner.object(field), fmt::format("{}: {}", owner.where(), field));
    Axes axes;
    for (const auto& item : owner.object(field).items()) {
      const std::vector<std::string> words = as_words(options, item.key());
      located(options, [&] { add_axis(axes, parse_axis(item.key(), words)); });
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

  JsonObject file_;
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
    throw InputError(fmt::format("devices is given {} twice; --repeat reruns a sweep", *twice));
  }
  return devices;
}

}  // namespace scalescope::scenarios
