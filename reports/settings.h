#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/wildcard.h"

namespace mpsgate::reports {

// A value in a TOML file that people write. Anything unexpected throws
// std::runtime_error as "FILE:LINE: cause".
class Setting {
 public:
  static Setting load(const std::filesystem::path& file);
  static Setting parse(std::string_view text, const std::string& file_name);

  // The key that this value stands under.
  const std::string& key() const {
    return key_;
  }
  int line() const;
  // "FILE:LINE"
  std::string place() const;
  [[noreturn]] void refuse(std::string_view cause) const;

  // Tables.
  void allow_only(const std::vector<std::string>& keys) const;
  std::optional<Setting> find(const std::string& key) const;
  Setting require(const std::string& key) const;
  std::vector<Setting> members() const;

  // Values. A single string serves wherever a list of them does.
  std::vector<Setting> elements() const;
  bool is_text() const;
  std::string text() const;
  std::vector<std::string> texts() const;
  bool flag() const;
  double positive_number() const;

  // The value under `key`, or an empty one if the key is absent.
  std::string text(const std::string& key) const;
  std::optional<bool> flag(const std::string& key) const;
  Wildcards patterns(const std::string& key) const;

 private:
  struct Node;
  Setting(std::shared_ptr<const Node> node, std::string key);

  std::shared_ptr<const Node> node_;
  std::string key_;
};

// `text` as a TOML string on one line.
std::string toml_string(const std::string& text);

inline constexpr std::size_t kMaxSettingsBytes = std::size_t{4} << 20;

} // namespace mpsgate::reports
