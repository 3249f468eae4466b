#include "reports/config/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/core/text.h"
#include "reports/messages.h"

namespace mpsgate::reports {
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
      throw user_error(
          "{}:{}: over the limit of {} dots in a line", file_name, line,
          kMaxDotsPerLine);
    }
  }
}

} // namespace

Setting Setting::parse(std::string_view text, const std::string& file_name) {
  refuse_deep_keys(text, file_name);
  try {
    auto document = std::make_shared<const toml::table>(
        toml::parse(text, std::string_view(file_name)));
    return {document, *document, {}};
  } catch (const toml::parse_error& error) {
    throw user_error(
        "{}:{}: {}", file_name, error.source().begin.line,
        one_line(error.description()));
  }
}

const toml::table& Setting::table() const {
  if (!node_->is_table()) {
    refuse(fmt::format("'{}' must be a table", key_));
  }
  return *node_->as_table();
}

std::string Setting::place() const {
  const auto& file = document_->source().path;
  return fmt::format("{}:{}", file ? *file : "", line());
}

void Setting::refuse(std::string_view cause) const {
  throw user_error("{}: {}", place(), one_line(cause));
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
  const auto* value = table().get(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  return Setting(document_, *value, key);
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
  for (const auto& [key, value] : table()) {
    members.push_back(require(std::string(key.str())));
  }
  std::ranges::stable_sort(members, {}, &Setting::line);
  return members;
}

std::vector<Setting> Setting::elements() const {
  const auto* array = node_->as_array();
  if (array == nullptr) {
    refuse(
        fmt::format("'{0}' must be a list; write each entry as [[{0}]]", key_));
  }
  std::vector<Setting> elements;
  for (const auto& value : *array) {
    elements.push_back({document_, value, key_});
  }
  return elements;
}

std::string Setting::text() const {
  if (!is_text()) {
    refuse(fmt::format("'{}' must be a string, in quotes", key_));
  }
  return node_->as_string()->get();
}

void Setting::get_to(bool& target) const {
  if (!node_->is_boolean()) {
    refuse(fmt::format("'{}' must be true or false, without quotes", key_));
  }
  target = node_->as_boolean()->get();
}

void Setting::get_to(double& target) const {
  target = node_->is_number() ? node_->value_or(0.0) : 0.0;
  if (!std::isfinite(target) || target <= 0) {
    refuse(fmt::format("'{}' must be a number above 0, without quotes", key_));
  }
}

} // namespace mpsgate::reports
