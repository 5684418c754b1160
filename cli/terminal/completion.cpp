#include "cli/terminal/completion.h"

#include <algorithm>

#include "scenarios/spec/catalog.h"
#include "scenarios/spec/scenario.h"
#include "support/text/suggest.h"

namespace scalescope::cli {
namespace {

using Words = std::vector<std::string>;

Words assignments(const std::string& typed) {
  Words words;
  for (const scenarios::Option& option : scenarios::all_options()) {
    const std::string key = option.name + "=";
    if (!typed.starts_with(key)) {
      words.push_back(key);
      continue;
    }
    Words values = option.name == "model" ? scenarios::shipped_names("model") : option.choices;
    if (std::holds_alternative<bool>(option.fallback)) values = {"true", "false"};
    for (const std::string& value : values) words.push_back(key + value);
  }
  return words;
}

Words fix_names(std::span<const std::string> words) {
  Words names{"all"};
  const auto name = std::ranges::find_if(
      words, [](const std::string& word) { return scenarios::is_shipped("scenario", word); });
  if (name == words.end()) return names;
  for (const scenarios::ScenarioFix& fix : scenarios::load_scenario(*name).fixes)
    names.push_back(fix.label.name);
  return names;
}

Words flag_values(const std::string& flag, std::span<const std::string> words) {
  if (flag == "--set") return assignments(words.back());
  if (flag == "--fix") return fix_names(words);
  if (flag == "--hardware") return scenarios::shipped_names("hardware");
  if (flag == "--backend")
    return words[0] == "run" ? Words{"auto", "cuda", "cpu", "sim"} : Words{"auto", "cuda", "cpu"};
  if (flag == "--probe") return {"on", "off"};
  if (flag == "--view") return {"overview", "timeline", "compare", "ranks", "tables"};
  if (flag == "--theme") return {"light", "dark"};
  return {};
}

Words candidates(std::span<const std::string> words, const FlagsByCommand& commands) {
  if (words.size() == 1) return words[0].starts_with('-') ? Words{"--help", "--version"} : keys_of(commands);
  const auto command = commands.find(words[0]);
  if (command == commands.end() || std::ranges::count(words.first(words.size() - 1), "--") > 0) return {};
  const auto flag = command->second.find(words[words.size() - 2]);
  if (flag != command->second.end() && flag->second) return flag_values(flag->first, words);
  if (words.back().starts_with('-')) return keys_of(command->second);
  if (words[0] == "plan" && words.size() == 2) return scenarios::shipped_names("model");
  if (words[0] != "run" || words.size() > 2) return {};
  Words names = scenarios::shipped_names("scenario");
  names.emplace_back("all");
  return names;
}

}  // namespace

Words completions(std::span<const std::string> words, const FlagsByCommand& commands) {
  if (words.empty()) return {};
  Words found = candidates(words, commands);
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(words.back()); });
  return found;
}

}  // namespace scalescope::cli
