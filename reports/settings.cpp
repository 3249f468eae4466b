#include "reports/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#define TOML_MAX_NESTED_VALUES 16
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "harness/core/files.h"
#include "harness/core/text.h"

namespace mpsgate::reports {

struct Setting::Node {
  std::shared_ptr<const toml::table> document;
  const toml::node& value;
};

namespace {

constexpr int kMaxDotsPerLine = 1000;

// toml++ limits nested brackets but not dotted keys, and recurses over both.
void refuse_deep_keys(std::string_view text, const std::string& file_name) {
  int line = 1;
  int dots = 0;
  for (const char letter : text) {
    if (letter == '\n') {
      ++line;
      dots = 0;
    } else if (letter == '.' && ++dots > kMaxDotsPerLine) {
      throw std::runtime_error(
          fmt::format(
              "{}:{}: over the limit of {} dots in a line", file_name, line,
              kMaxDotsPerLine));
    }
  }
}

const toml::table& table_of(const Setting& setting, const toml::node& value) {
  if (!value.is_table()) {
    setting.refuse(fmt::format("'{}' must be a table", setting.key()));
  }
  return *value.as_table();
}

} // namespace

Setting::Setting(std::shared_ptr<const Node> node, std::string key)
    : node_(std::move(node)), key_(std::move(key)) {}

Setting Setting::load(const std::filesystem::path& file) {
  return parse(read_file(file, kMaxSettingsBytes), file.string());
}

Setting Setting::parse(std::string_view text, const std::string& file_name) {
  refuse_deep_keys(text, file_name);
  try {
    auto document = std::make_shared<const toml::table>(
        toml::parse(text, std::string_view(file_name)));
    return {std::make_shared<const Node>(Node{document, *document}), {}};
  } catch (const toml::parse_error& error) {
    throw std::runtime_error(
        fmt::format(
            "{}:{}: {}", file_name, error.source().begin.line,
            one_line(error.description())));
  }
}

int Setting::line() const {
  return static_cast<int>(node_->value.source().begin.line);
}

std::string Setting::place() const {
  const auto& file = node_->document->source().path;
  return fmt::format("{}:{}", file ? *file : "", line());
}

void Setting::refuse(std::string_view cause) const {
  throw std::runtime_error(fmt::format("{}: {}", place(), one_line(cause)));
}

void Setting::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& member : members()) {
    if (std::ranges::find(keys, member.key()) != keys.end()) {
      continue;
    }
    auto hint = did_you_mean(member.key(), keys);
    if (hint.empty()) {
      hint = fmt::format("the keys here are {}", fmt::join(keys, ", "));
    }
    member.refuse(
        fmt::format("unknown key '{}'; {}", one_line(member.key(), 60), hint));
  }
}

std::optional<Setting> Setting::find(const std::string& key) const {
  const auto* value = table_of(*this, node_->value).get(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  return Setting(
      std::make_shared<const Node>(Node{node_->document, *value}), key);
}

Setting Setting::require(const std::string& key) const {
  auto value = find(key);
  if (!value) {
    refuse(fmt::format("'{}' needs the key '{}'", key_, key));
  }
  return *value;
}

std::vector<Setting> Setting::members() const {
  std::vector<Setting> members;
  for (const auto& [key, value] : table_of(*this, node_->value)) {
    members.push_back(require(std::string(key.str())));
  }
  std::ranges::stable_sort(members, {}, &Setting::line);
  return members;
}

std::vector<Setting> Setting::elements() const {
  const auto* array = node_->value.as_array();
  if (array == nullptr) {
    refuse(
        fmt::format("'{0}' must be a list; write each entry as [[{0}]]", key_));
  }
  std::vector<Setting> elements;
  for (const auto& value : *array) {
    elements.push_back(
        {std::make_shared<const Node>(Node{node_->document, value}), key_});
  }
  return elements;
}

bool Setting::is_text() const {
  return node_->value.is_string();
}

std::string Setting::text() const {
  if (!is_text()) {
    refuse(fmt::format("'{}' must be a string, in quotes", key_));
  }
  return node_->value.as_string()->get();
}

std::vector<std::string> Setting::texts() const {
  if (!node_->value.is_array()) {
    return {text()};
  }
  std::vector<std::string> texts;
  for (const auto& element : elements()) {
    texts.push_back(element.text());
  }
  return texts;
}

bool Setting::flag() const {
  if (!node_->value.is_boolean()) {
    refuse(fmt::format("'{}' must be true or false, without quotes", key_));
  }
  return node_->value.as_boolean()->get();
}

double Setting::positive_number() const {
  const double number =
      node_->value.is_number() ? node_->value.value_or(0.0) : 0.0;
  if (!std::isfinite(number) || number <= 0) {
    refuse(fmt::format("'{}' must be a number above 0, without quotes", key_));
  }
  return number;
}

std::string Setting::text(const std::string& key) const {
  const auto value = find(key);
  return value ? value->text() : "";
}

std::optional<bool> Setting::flag(const std::string& key) const {
  const auto value = find(key);
  return value ? std::optional(value->flag()) : std::nullopt;
}

Wildcards Setting::patterns(const std::string& key) const {
  const auto value = find(key);
  if (!value) {
    return {};
  }
  const auto texts = value->texts();
  return {texts.begin(), texts.end()};
}

std::string toml_string(const std::string& text) {
  // TOML takes JSON's escapes, and wants one more.
  return replaced(dump_json(text), "\x7f", "\\u007f");
}

} // namespace mpsgate::reports
