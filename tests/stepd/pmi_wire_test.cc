#include "stepd/shepherd/pmi_wire.h"

#include "support/helpers.h"

namespace sluice {
namespace {

TEST(PmiWire, AMessageSurvivesHoweverItIsCut) {
  Dice dice(1);
  for (int turn = 0; turn < 2000; ++turn) {
    const int version = 1 + turn % 2;
    const std::string value = "v" + dice.Jumble({"a", " ", ";", "=", ";;"}, 8) + "v";
    std::string arrived;
    std::vector<PmiRequest> requests;
    const std::string message = FormatPmiReply({{"cmd", "put"}, {"value", value}}, version);
    for (const char byte : message + message) {
      arrived += byte;
      if (const std::optional<PmiRequest> request = *TakePmiRequest(arrived, version)) requests.push_back(*request);
    }
    const PmiRequest sent = {{"cmd", "put"}, {"value", value}};
    EXPECT_THAT(requests, ElementsAre(sent, sent));
  }
}

TEST(PmiWire, WhatIsNoMessageIsRefused) {
  std::string words = "cmd=init\n";
  EXPECT_THAT(ErrorOf(TakePmiRequest(words, 2)), HasSubstr("length"));
  std::string endless(2'000'000, 'x');
  EXPECT_THAT(ErrorOf(TakePmiRequest(endless, 1)), HasSubstr("too long"));
}

TEST(PmiWire, TheProcessMappingFollowsTheRanks) {
  const auto mapping = [](const std::vector<std::vector<std::uint32_t>>& nodes) {
    pb::Step step;
    for (const std::vector<std::uint32_t>& ranks : nodes) {
      step.add_shares()->mutable_ranks()->Assign(ranks.begin(), ranks.end());
      step.set_tasks(step.tasks() + ranks.size());
    }
    return ProcessMapping(step);
  };
  EXPECT_EQ(mapping({{0, 1}, {2, 3}}), "(vector,(0,2,2))");
  EXPECT_EQ(mapping({{0, 2}, {1, 3}}), "(vector,(0,2,1))");
  EXPECT_EQ(mapping({{0, 1}, {2}}), "(vector,(0,1,2),(1,1,1))");
}

}  // namespace
}  // namespace sluice
