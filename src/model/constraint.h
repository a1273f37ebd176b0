// The --constraint language: & (or a comma) and | bind equally, from the left; parentheses group; "[a|b]" keeps all of
// a job's nodes to one alternative; and "a*2" or "[a*2&b*1]" asks for so many nodes of a kind.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace sluice {

// A test of one node's features. An empty one passes every node.
struct FeatureTest {
  enum class Link { kAnd, kOr };

  bool Passes(std::span<const std::string> features) const;

  Link link = Link::kAnd;          // How it joins the terms on its left.
  std::string feature;             // Either this,
  std::vector<FeatureTest> terms;  // or these.
};

struct Constraint {
  struct Quota {
    FeatureTest test;
    std::uint32_t nodes;
  };

  FeatureTest every_node;
  std::vector<FeatureTest> alternatives;  // If there are any, all nodes must pass the same one.
  std::vector<Quota> quotas;
  std::vector<std::string> features;  // All that it names.
};

Result<Constraint> ParseConstraint(std::string_view text);

}  // namespace sluice
