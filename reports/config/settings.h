#pragma once

#define TOML_MAX_NESTED_VALUES 16
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpsgate::reports {

// A value in a TOML file that people write. Anything unexpected throws
// std::runtime_error as "FILE:LINE: cause".
class Setting {
 public:
  static Setting parse(std::string_view text, const std::string& file_name);

  // The key that this value stands under.
  const std::string& key() const {
    return key_;
  }
  int line() const {
    return static_cast<int>(node_->source().begin.line);
  }
  // "FILE:LINE"
  std::string place() const;
  [[noreturn]] void refuse(std::string_view cause) const;

  // Tables.
  void allow_only(const std::vector<std::string>& keys) const;
  std::optional<Setting> find(const std::string& key) const;
  Setting require(const std::string& key) const;
  std::vector<Setting> members() const;

  // Leaves `target` as it is if the table lacks the key.
  template <class Target>
  void read(const std::string& key, Target& target) const {
    if (const auto value = find(key)) {
      value->get_to(target);
    }
  }

  // Values.
  std::vector<Setting> elements() const;
  bool is_text() const {
    return node_->is_string();
  }
  std::string text() const;

 private:
  Setting(
      std::shared_ptr<const toml::table> document,
      const toml::node& node,
      std::string key)
      : document_(std::move(document)), node_(&node), key_(std::move(key)) {}

  const toml::table& table() const;

  void get_to(std::string& target) const {
    target = text();
  }
  void get_to(bool& target) const;
  void get_to(double& target) const; // above 0
  template <class Value>
  void get_to(std::optional<Value>& target) const {
    get_to(target.emplace());
  }
  // A single string serves wherever a list of them does.
  template <class Text>
  void get_to(std::vector<Text>& target) const {
    target.clear();
    for (const auto& element :
         node_->is_array() ? elements() : std::vector{*this}) {
      target.emplace_back(element.text());
    }
  }

  std::shared_ptr<const toml::table> document_; // owns the node
  const toml::node* node_;
  std::string key_;
};

inline constexpr std::size_t kMaxSettingsBytes = std::size_t{4} << 20;

} // namespace mpsgate::reports
