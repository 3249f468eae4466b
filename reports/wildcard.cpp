#include "reports/wildcard.h"

#include <algorithm>

#include "harness/core/text.h"

namespace mpsgate::reports {

Wildcard::Wildcard(std::string text) : text_(std::move(text)), pieces_(1) {
  for (std::size_t i = 0; i < text_.size(); ++i) {
    if (text_.compare(i, 2, "\\*") == 0) {
      pieces_.back() += text_[++i];
    } else if (text_[i] == '*') {
      pieces_.emplace_back();
    } else {
      pieces_.back() += text_[i];
    }
  }
}

std::string Wildcard::escape(std::string literal) {
  return replaced(std::move(literal), "*", "\\*");
}

bool Wildcard::matches(std::string_view candidate) const {
  if (pieces_.size() == 1) {
    return candidate == pieces_.front();
  }
  if (!candidate.starts_with(pieces_.front())) {
    return false;
  }
  candidate.remove_prefix(pieces_.front().size());
  for (std::size_t i = 1; i + 1 < pieces_.size(); ++i) {
    const auto at = candidate.find(pieces_[i]);
    if (at == std::string_view::npos) {
      return false;
    }
    candidate.remove_prefix(at + pieces_[i].size());
  }
  return candidate.ends_with(pieces_.back());
}

std::optional<std::string_view> Wildcard::literal() const {
  if (pieces_.size() > 1) {
    return std::nullopt;
  }
  return pieces_.front();
}

bool any_matches(const Wildcards& patterns, std::string_view candidate) {
  return std::ranges::any_of(patterns, [&](const Wildcard& pattern) {
    return pattern.matches(candidate);
  });
}

bool allows(const Wildcards& patterns, std::string_view candidate) {
  return patterns.empty() || any_matches(patterns, candidate);
}

} // namespace mpsgate::reports
