#include "harness/engine/calls/case_id.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <iomanip>
#include <sstream>

#include "harness/engine/calls/dtypes.h"
#include "harness/engine/calls/id_words.h"

namespace mpsgate::engine {
namespace {

// More values than this, with no label, are only counted.
constexpr std::int64_t kMostLiterals = 1024;

template <typename Words, typename Enum>
std::string_view word_for(const Words& words, Enum value) {
  return words.at(static_cast<std::size_t>(value));
}

class IdWriter {
 public:
  std::string text;

  void call(const Call& call) {
    if (call.earlier) {
      this->call(*call.earlier);
      text += ';';
    }
    text += call.op;
    list("()", call.arguments, [&](const Argument& each) { argument(each); });
    word('/', word_for(id_words::kVariants, call.variant));
    if (call.variant != Variant::kAsWritten) {
      layout(call.result_layout);
    }
    word('/', word_for(id_words::kHistories, call.history));
  }

 private:
  template <typename Items, typename Write>
  void list(std::string_view brackets, const Items& items, Write write) {
    text += brackets[0];
    bool first = true;
    for (const auto& item : items) {
      text += std::exchange(first, false) ? "" : ",";
      write(item);
    }
    text += brackets[1];
  }

  void word(char separator, std::string_view word) {
    if (!word.empty()) {
      text += separator;
      text += word;
    }
  }

  void integer(std::int64_t number) {
    fmt::format_int digits(number);
    text.append(digits.data(), digits.size());
  }

  void integers(const std::vector<std::int64_t>& numbers) {
    list("[]", numbers, [&](std::int64_t each) { integer(each); });
  }

  // Always with a point, an exponent or a name, so it reads back as a float.
  template <typename Float>
  void real(Float number) {
    auto digits = fmt::to_string(number);
    text += digits;
    text += digits.find_first_of(".en") == std::string::npos ? ".0" : "";
  }

  void value(const c10::IValue& value) {
    if (value.isNone()) {
      text += "None";
    } else if (value.isBool()) {
      text += value.toBool() ? "True" : "False";
    } else if (value.isInt()) {
      integer(value.toInt());
    } else if (value.isDouble()) {
      real(value.toDouble());
    } else if (value.isComplexDouble()) {
      auto number = value.toComplexDouble();
      text += fmt::format("{}{:+}j", number.real(), number.imag());
    } else if (value.isString()) {
      text += (std::ostringstream() << std::quoted(value.toStringRef())).str();
    } else if (value.isDevice()) {
      text += value.toDevice().is_meta() ? "tested" : "cpu";
    } else {
      list("[]", value.toListRef(), [&](const auto& each) {
        this->value(each);
      });
    }
  }

  void literals(const at::Tensor& data) {
    if (data.numel() > kMostLiterals) {
      text += fmt::format("{{{} values}}", data.numel());
      return;
    }
    list("{}", c10::irange(data.numel()), [&](std::int64_t i) {
      auto element = data[i].item();
      if (data.scalar_type() == at::kBFloat16 &&
          std::isnan(element.toDouble())) {
        text += "nan"; // torch's casts to bfloat16 do not keep a NaN's sign
      } else if (
          element.isFloatingPoint() && data.scalar_type() != at::kDouble) {
        real(static_cast<float>(element.toDouble()));
      } else {
        value(element);
      }
    });
  }

  void values(const Values& values) {
    if (values.pattern != Pattern::kGiven) {
      word(':', word_for(id_words::kPatterns, values.pattern));
      if (values.low != Values{}.low || values.high != Values{}.high) {
        text += fmt::format(":{}..{}", values.low, values.high);
      }
    } else if (values.label.empty()) {
      literals(values.data);
    } else {
      word('#', values.label);
    }
  }

  void layout(const Layout& layout) {
    auto name = word_for(id_words::kArrangements, layout.arrangement);
    word(':', name);
    if (id_words::takes_dim(name)) {
      integer(layout.dim);
    } else if (layout.arrangement == Arrangement::kStrided) {
      integers(layout.strides);
    }
    if (layout.offset != 0) {
      word(':', "offset");
      integer(layout.offset);
    }
    word(':', layout.conj ? "conj" : "");
    word(':', layout.neg ? "neg" : "");
    word(':', layout.untracked ? "data" : "");
  }

  void operand(const Operand& operand) {
    text += short_name(operand.dtype);
    integers(operand.sizes);
    if (operand.same_as) {
      word(':', "same");
      integer(static_cast<std::int64_t>(*operand.same_as));
      return;
    }
    values(operand.values);
    layout(operand.layout);
    word(':', word_for(id_words::kPlaces, operand.place));
    word(':', operand.requires_grad ? "grad" : "");
  }

  void argument(const Argument& argument) {
    text += argument.name;
    text += '=';
    if (const auto* one = std::get_if<Operand>(&argument.value)) {
      operand(*one);
    } else if (const auto* many = std::get_if<OperandList>(&argument.value)) {
      list("[]", *many, [&](const auto& each) {
        each ? operand(*each) : value({});
      });
    } else if (
        const auto& plain = std::get<c10::IValue>(argument.value);
        plain.isInt() && names_a_dtype(argument.name)) {
      text += short_name(plain.toScalarType());
    } else {
      value(plain);
    }
  }
};

} // namespace

std::string to_id(const Call& call) {
  IdWriter writer;
  writer.text.reserve(128);
  writer.call(call);
  return std::move(writer.text);
}

} // namespace mpsgate::engine
