#pragma once

#include <ATen/core/function_schema.h>
#include <fmt/format.h>

#include <string>
#include <string_view>

// Source text in the two languages of a reproducer. Each statement is written
// in both at one place, so that they cannot drift apart.
namespace mpsgate::engine::shrinking {

enum class Language : std::uint8_t { kPython, kCpp };

// The case has no faithful reproducer, for this reason.
struct NoScript : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Code {
 public:
  explicit Code(Language language) : language_(language) {}

  bool is_python() const {
    return language_ == Language::kPython;
  }

  // Fills in the format string of this language.
  template <typename... Values>
  std::string pick(
      std::string_view python,
      std::string_view cpp,
      const Values&... values) const {
    return fmt::format(fmt::runtime(is_python() ? python : cpp), values...);
  }

  // The same, appended as indented lines. An empty text adds nothing.
  template <typename... Values>
  void
  add(std::string_view python, std::string_view cpp, const Values&... values) {
    append(pick(python, cpp, values...));
  }

  void indent(int levels) {
    depth_ += levels;
  }
  const std::string& text() const {
    return text_;
  }

  std::string dtype(at::ScalarType dtype) const;
  // "(2, 3)" or "{2, 3}"
  std::string ints(c10::IntArrayRef numbers) const;
  // An expression for a copy of this CPU tensor. Throws NoScript if it is too
  // large to spell out.
  std::string tensor(const at::Tensor& values) const;
  // An argument that holds no tensor. The meta device reads `device`.
  std::string value(const c10::IValue& value, const c10::Argument& parameter)
      const;
  std::string number(const c10::Scalar& number) const;

 private:
  void append(std::string_view lines);
  std::string real(double number, bool is_double = true) const;
  std::string elements(const at::Tensor& flat) const;

  Language language_;
  std::string text_;
  int depth_ = 0;
};

} // namespace mpsgate::engine::shrinking
