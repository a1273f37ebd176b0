#include "model/constraint.h"

#include <fmt/core.h>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

using Link = FeatureTest::Link;

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(Trim(text)) {}

  Result<Constraint> Parse() && {
    if (!rest_.empty()) constraint_.every_node = TRY(Sequence(0));
    if (!rest_.empty()) return Error{fmt::format("unexpected '{}'", Excerpt(rest_))};
    return std::move(constraint_);
  }

 private:
  bool Take(std::string_view symbol) {
    ConsumeAny(rest_, kBlanks);
    return Consume(rest_, symbol);
  }

  Result<FeatureTest> Sequence(int depth) {
    if (depth > kMaxNesting) return Error{fmt::format("parentheses may nest at most {} deep", kMaxNesting)};
    FeatureTest sequence;
    for (Link link = Link::kAnd;;) {
      FeatureTest term = TRY(Term(depth));
      term.link = link;
      sequence.terms.push_back(std::move(term));
      if (Take("|")) {
        link = Link::kOr;
      } else if (Take("&") || Take(",")) {
        link = Link::kAnd;
      } else {
        return sequence;
      }
    }
  }

  Result<FeatureTest> Term(int depth) {
    if (++terms_ > kMaxConstraintTerms) return Error{fmt::format("it may have at most {} terms", kMaxConstraintTerms)};
    if (Take("[")) return Bracket(depth);
    FeatureTest term;
    if (Take("(")) {
      term = TRY(Sequence(depth + 1));
      if (!Take(")")) return Error{"a '(' has no ')'"};
    } else {
      term.feature = rest_.substr(0, rest_.find_first_of("&|,()[]* \t"));
      if (term.feature.empty()) return Error{"a feature's name is missing"};
      rest_.remove_prefix(term.feature.size());
      constraint_.features.push_back(term.feature);
    }
    if (!Take("*")) return term;
    const auto nodes = ParseNumber<std::uint32_t>(ConsumeAny(rest_, kDigits));
    if (!nodes || *nodes == 0 || *nodes > kMaxCount) return Error{"'*' must be followed by a number of nodes"};
    constraint_.quotas.push_back({std::move(term), *nodes});
    return FeatureTest{};  // The job's other nodes may be of any kind.
  }

  Result<FeatureTest> Bracket(int depth) {
    if (depth > 0 || bracketed_) return Error{"it may have only one pair of square brackets, outside any parentheses"};
    bracketed_ = true;
    const std::size_t earlier_quotas = constraint_.quotas.size();
    FeatureTest inside = TRY(Sequence(depth + 1));
    if (!Take("]")) return Error{"a '[' has no ']'"};
    const auto ors = std::ranges::count(inside.terms, Link::kOr, &FeatureTest::link);
    if (ors == 0) return inside;
    if (constraint_.quotas.size() > earlier_quotas || ors + 1 < std::ssize(inside.terms)) {
      return Error{"square brackets hold either alternatives, [a|(b&c)], or counts, [a*1&b*2]"};
    }
    constraint_.alternatives = inside.terms;
    return inside;
  }

  std::string_view rest_;
  Constraint constraint_;
  std::size_t terms_ = 0;
  bool bracketed_ = false;
};

}  // namespace

bool FeatureTest::Passes(std::span<const std::string> features) const {
  if (!feature.empty()) return Contains(features, feature);
  bool passes = true;
  for (const FeatureTest& term : terms) {
    passes = term.link == Link::kOr ? passes || term.Passes(features) : passes && term.Passes(features);
  }
  return passes;
}

Result<Constraint> ParseConstraint(std::string_view text) { return Parser(text).Parse(); }

}  // namespace sluice
