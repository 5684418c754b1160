#include "tests/reports/schema_check.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/common/files.h"

namespace scalescope::test {
namespace {

class SchemaCheck {
 public:
  explicit SchemaCheck(const std::string& name)
      : root_(read_json_file(source_path("schema/" + name + ".schema.json"))) {}

  std::vector<std::string> run(const Json& report) {
    check(report, root_, "");
    return errors_;
  }

 private:
  void check(const Json& value, const Json& schema, const std::string& path) {
    for (const auto& [keyword, argument] : schema.items()) {
      if (keyword == "$ref") {
        check(value, root_.at(Json::json_pointer(argument.get<std::string>().substr(1))), path);
      } else if (!holds(value, keyword, argument)) {
        fail(path, keyword);
      }
    }
    if (value.is_array() && schema.contains("items")) {
      for (const auto& [index, item] : value.items()) check(item, schema["items"], inside(path, index));
    }
    if (value.is_object() && (schema.contains("properties") || schema.contains("additionalProperties"))) {
      for (const auto& [key, item] : value.items()) check_field(key, item, schema, path);
    }
  }

  void check_field(const std::string& key, const Json& value, const Json& schema, const std::string& path) {
    if (schema.contains("properties") && schema["properties"].contains(key)) {
      check(value, schema["properties"][key], inside(path, key));
    } else if (schema.contains("additionalProperties")) {
      check(value, schema["additionalProperties"], inside(path, key));
    } else {
      fail(inside(path, key), "undescribed");
    }
  }

  static bool holds(const Json& value, const std::string& keyword, const Json& argument) {
    const auto is_type = [&](const Json& type) {
      return type == "integer" ? value.is_number_integer() : type == value.type_name();
    };
    if (keyword == "type") return std::ranges::any_of(argument, is_type);
    if (keyword == "const") return value == argument;
    if (keyword == "enum") return std::ranges::count(argument, value) > 0;
    if (keyword == "minimum") return !value.is_number() || value >= argument;
    if (keyword == "minItems") return !value.is_array() || value.size() >= argument.get<size_t>();
    if (keyword == "maxItems") return !value.is_array() || value.size() <= argument.get<size_t>();
    if (keyword == "required") {
      return !value.is_object() || std::ranges::all_of(argument, [&](const Json& key) {
        return value.contains(key.get<std::string>());
      });
    }
    const std::set<std::string> others{
        "$schema", "$defs", "title", "description", "items", "properties", "additionalProperties"};
    return others.contains(keyword);
  }

  static std::string inside(const std::string& path, const std::string& key) { return path + "/" + key; }
  void fail(const std::string& path, const std::string& problem) { errors_.push_back(path + ": " + problem); }

  Json root_;
  std::vector<std::string> errors_;
};

}  // namespace

std::vector<std::string> report_schema_errors(const Json& report) {
  return schema_errors(report, "report-1");
}

std::vector<std::string> schema_errors(const Json& document, const std::string& schema) {
  return SchemaCheck(schema).run(document);
}

}  // namespace scalescope::test
