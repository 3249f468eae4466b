#include <ATen/ATen.h>
#include <fmt/format.h>

#include <charconv>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/calls/id_words.h"

namespace mpsgate::engine {
namespace {

constexpr std::size_t kLongestId = 1 << 20;
// Bounds every size, stride and offset, and their products, far below overflow.
constexpr double kMostElements = 0x1p40;

template <typename Enum, typename Words>
bool read_word(const Words& words, std::string_view word, Enum& value) {
  auto found = std::ranges::find(words, word);
  if (word.empty() || found == words.end()) {
    return false;
  }
  value = static_cast<Enum>(found - words.begin());
  return true;
}

class IdReader {
 public:
  IdReader(std::string_view id, const RecordedData& recorded)
      : id_(id), rest_(id), recorded_(recorded) {}

  Call whole() {
    require(id_.size() <= kLongestId, "an id of at most 1 MiB");
    Call last = call();
    if (take(";")) {
      auto earlier = std::make_shared<const Call>(std::move(last));
      last = call();
      last.earlier = earlier;
    }
    skip_spaces();
    require(rest_.empty(), "the end of the id");
    return last;
  }

 private:
  void require(bool holds, std::string_view wanted) const {
    if (!holds) {
      throw std::invalid_argument(
          fmt::format(
              "bad case id: expected {} at character {}", wanted,
              id_.size() - rest_.size() + 1));
    }
  }

  void skip_spaces() {
    rest_.remove_prefix(
        std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) {
      require(false, fmt::format("'{}'", token));
    }
  }

  // Letters and underscores, and any of `also`.
  std::string_view peek_word(std::string_view also = "0123456789") {
    skip_spaces();
    auto end = std::ranges::find_if_not(rest_, [&](unsigned char letter) {
      return std::isalpha(letter) || letter == '_' || letter >= 0x80 ||
          also.find(static_cast<char>(letter)) != std::string_view::npos;
    });
    return rest_.substr(0, end - rest_.begin());
  }

  std::string_view word(std::string_view also = "0123456789") {
    auto found = peek_word(also);
    rest_.remove_prefix(found.size());
    return found;
  }

  template <typename Read>
  void until(std::string_view closing, Read read) {
    for (bool first = true; !take(closing); first = false) {
      require(first || take(","), fmt::format("',' or '{}'", closing));
      read();
    }
  }

  std::int64_t count() {
    skip_spaces();
    std::int64_t number = -1;
    const char* end = std::from_chars(rest_.begin(), rest_.end(), number).ptr;
    require(
        number >= 0 && static_cast<double>(number) <= kMostElements,
        "a whole number from 0 to 2^40");
    rest_.remove_prefix(end - rest_.begin());
    return number;
  }

  std::vector<std::int64_t> counts() {
    std::vector<std::int64_t> numbers;
    expect("[");
    until("]", [&] { numbers.push_back(count()); });
    require(numbers.size() <= 64, "at most 64 dims");
    return numbers;
  }

  double real() {
    auto head = rest_.substr(0, 64);
    std::string digits(head.substr(0, head.find("..")));
    char* end = nullptr;
    double number = std::strtod(digits.c_str(), &end);
    require(end != digits.c_str(), "a value");
    rest_.remove_prefix(end - digits.c_str());
    return number;
  }

  c10::IValue number() {
    if (take("True")) {
      return true;
    }
    if (take("False")) {
      return false;
    }
    std::int64_t whole = 0;
    auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), whole);
    double first = real();
    if (rest_.starts_with('+') || rest_.starts_with('-')) {
      double second = real();
      expect("j");
      return c10::complex<double>(first, second);
    }
    bool is_whole = error == std::errc() && end == rest_.begin();
    return is_whole ? c10::IValue(whole) : c10::IValue(first);
  }

  c10::IValue plain_value() {
    if (auto dtype = dtype_named(peek_word())) {
      word();
      return *dtype;
    }
    if (take("None")) {
      return {};
    }
    if (take("tested")) {
      return c10::Device(c10::kMeta);
    }
    if (take("cpu")) {
      return c10::Device(c10::kCPU);
    }
    if (!rest_.starts_with('"')) {
      return number();
    }
    std::istringstream stream{std::string(rest_)};
    std::string text;
    require(static_cast<bool>(stream >> std::quoted(text)), "a closing quote");
    rest_.remove_prefix(static_cast<std::size_t>(stream.tellg()));
    return text;
  }

  at::Tensor literals(at::ScalarType dtype) {
    std::vector<at::Tensor> elements{at::empty({0}, dtype)};
    until("}", [&] {
      auto element = number().toScalar();
      elements.push_back(at::full({1}, element, element.type()).to(dtype));
    });
    return at::cat(elements);
  }

  bool layout_word(std::string_view name, Layout& layout) {
    if (read_word(id_words::kArrangements, name, layout.arrangement)) {
      layout.dim = id_words::takes_dim(name) ? count() : 0;
      if (layout.arrangement == Arrangement::kStrided) {
        layout.strides = counts();
      }
    } else if (name == "offset") {
      layout.offset = count();
    } else if (name == "conj" || name == "neg") {
      (name == "conj" ? layout.conj : layout.neg) = true;
    } else if (name == "data") {
      layout.untracked = true;
    } else {
      return false;
    }
    return true;
  }

  void attribute(Operand& operand) {
    auto name = word("");
    if (name.empty()) {
      operand.values.low = real();
      expect("..");
      operand.values.high = real();
      require(
          operand.values.low <= operand.values.high &&
              std::isfinite(operand.values.high - operand.values.low),
          "a finite range, from low to high");
    } else if (name == "grad") {
      operand.requires_grad = true;
    } else if (name == "same") {
      operand.same_as = count();
      require(
          *operand.same_as < operands_, "the position of an earlier operand");
    } else {
      require(
          layout_word(name, operand.layout) ||
              read_word(id_words::kPatterns, name, operand.values.pattern) ||
              read_word(id_words::kPlaces, name, operand.place),
          "a layout, a pattern of values or a place");
    }
  }

  bool at_operand() {
    auto name = peek_word();
    return dtype_named(name) && rest_.substr(name.size()).starts_with('[');
  }

  Operand operand() {
    Operand operand{*dtype_named(word())};
    operand.sizes = counts();
    if (take("{")) {
      operand.values = {
          .pattern = Pattern::kGiven, .data = literals(operand.dtype)};
    } else if (take("#")) {
      std::string label(word());
      auto data = recorded_(op_, label);
      require(data.defined(), "values that this torch's seed calls hold");
      operand.values = {
          .pattern = Pattern::kGiven, .data = data, .label = label};
    }
    while (take(":")) {
      attribute(operand);
    }
    double elements = 1;
    // A window's buffer is longer in every dim.
    double margin =
        operand.layout.arrangement == Arrangement::kWindow ? kSlicePadding : 0;
    for (auto size : operand.sizes) {
      elements *= static_cast<double>(std::max<std::int64_t>(size, 1)) + margin;
    }
    for (std::size_t i = 0;
         i < operand.layout.strides.size() && i < operand.sizes.size(); ++i) {
      elements = std::max(
          elements,
          static_cast<double>(operand.layout.strides[i]) *
              static_cast<double>(operand.sizes[i]));
    }
    require(elements <= kMostElements, "at most 2^40 elements");
    ++operands_;
    return operand;
  }

  void list(Argument& argument) {
    OperandList operands;
    c10::impl::GenericList numbers(c10::AnyType::get());
    until("]", [&] {
      if (take("None")) {
        operands.emplace_back();
      } else if (at_operand()) {
        operands.emplace_back(operand());
      } else {
        numbers.push_back(number());
      }
    });
    require(
        operands.empty() || numbers.empty(), "tensors or numbers, not both");
    if (operands.empty()) {
      argument.value = c10::IValue(numbers);
    } else {
      argument.value = std::move(operands);
    }
  }

  Argument argument() {
    Argument argument{std::string(word())};
    require(!argument.name.empty(), "an argument's name");
    expect("=");
    if (take("[")) {
      list(argument);
    } else if (at_operand()) {
      argument.value = operand();
    } else {
      require(
          !names_a_dtype(argument.name) || peek_word() == "None" ||
              dtype_named(peek_word()),
          "a dtype, such as f32");
      argument.value = plain_value();
    }
    return argument;
  }

  Call call() {
    Call call{std::string(word("0123456789.:"))};
    require(!call.op.empty(), "an op's name");
    op_ = call.op;
    operands_ = 0;
    expect("(");
    until(")", [&] { call.arguments.push_back(argument()); });
    while (take("/")) {
      auto name = word();
      if (read_word(id_words::kVariants, name, call.variant)) {
        while (take(":")) {
          require(layout_word(word(""), call.result_layout), "a layout");
        }
      } else {
        require(
            read_word(id_words::kHistories, name, call.history),
            "a variant or a history");
      }
    }
    return call;
  }

  std::string_view id_;
  std::string_view rest_;
  const RecordedData& recorded_;
  std::string op_;
  std::size_t operands_ = 0;
};

} // namespace

Call parse_id(std::string_view id, const RecordedData& recorded) {
  return IdReader(id, recorded).whole();
}

} // namespace mpsgate::engine
