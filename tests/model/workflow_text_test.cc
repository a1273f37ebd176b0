#include <set>

#include "model/dependency.h"
#include "model/job_picks.h"
#include "support/helpers.h"

namespace sluice {
namespace {

using Numbers = std::set<std::uint32_t>;

Numbers NumbersIn(const IndexSet& set) {
  Numbers numbers;
  set.ForEach([&](std::uint32_t index) { numbers.insert(index); });
  return numbers;
}

std::pair<IndexSet, Numbers> RandomSet(Dice& dice) {
  std::string text;
  Numbers numbers;
  for (unsigned items = 1 + dice.Below(3); items > 0; --items) {
    const unsigned first = dice.Below(40);
    const unsigned last = first + dice.Below(40);
    const unsigned step = 1 + dice.Below(4);
    text += std::to_string(first) + "-" + std::to_string(last) + ":" + std::to_string(step) + (items > 1 ? "," : "");
    for (unsigned index = first; index <= last; index += step) numbers.insert(index);
  }
  return {*IndexSet::Parse(text), numbers};
}

TEST(IndexSet, BehavesAsAPlainSetOfNumbers) {
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    auto [set, numbers] = RandomSet(dice);
    const auto [other, others] = RandomSet(dice);
    EXPECT_EQ(NumbersIn(IndexSet(set.Pack())), numbers);
    EXPECT_EQ(set.size(), numbers.size());
    for (std::uint32_t index = 0; index < 90; ++index) EXPECT_EQ(set.Contains(index), numbers.contains(index));

    Numbers both;
    Numbers rest;
    for (const std::uint32_t index : numbers) (others.contains(index) ? both : rest).insert(index);
    const IndexSet common = set.Within(other);
    EXPECT_EQ(NumbersIn(common), both);
    const std::string whole = set.Format();
    set.Remove(common);
    EXPECT_EQ(set.empty() ? Numbers() : NumbersIn(*IndexSet::Parse(set.Format())), rest);
    set.Add(common);
    EXPECT_EQ(set.Format(), whole);
  }
}

TEST(IndexSet, IsWrittenAsSlurmWritesIt) {
  for (const auto& [typed, shown] : std::map<std::string, std::string>{
           {"0-10:2", "0,2,4,6,8,10"}, {"0-13:2", "0-12:2"}, {"0-30:10", "0,10,20,30"}, {"[3, 1,2,]", "1-3"}})
    EXPECT_EQ(IndexSet::Parse(typed)->Format(), shown);
  EXPECT_THAT(ErrorOf(IndexSet::Parse("0-2000000000:2,1")), HasSubstr("at most"));
}

std::string Reworded(std::string_view text) {
  const Result<std::vector<pb::Condition>> conditions = ParseDependency(text);
  return conditions ? FormatConditions({conditions->begin(), conditions->end()}) : conditions.error().message;
}

TEST(Dependency, IsReadAsItIsTypedOrPasted) {
  EXPECT_EQ(Reworded("7, AfterOK:8:9,"), "afterany:7(unfulfilled),afterok:8(unfulfilled),afterok:9(unfulfilled)");
  EXPECT_EQ(Reworded("after:1+5(unfulfilled)?singleton(unfulfilled)"), "after:1+5(unfulfilled)?singleton(unfulfilled)");
  EXPECT_EQ(ParseDependency("afterok:4_[1,3]")->size(), 2);
  EXPECT_EQ(Reworded("afterok:"), "a job's id is missing");
  EXPECT_EQ(Reworded("afterok:Submitted batch job 4"), "'Submitted batch job 4' is not a job's id");
  EXPECT_THAT(Reworded("afterok:1_[0-2000000000]"), HasSubstr("at most"));
}

TEST(WorkflowText, AnyJumbleIsReadOrRefusedWithACause) {
  Dice dice(1);
  for (int round = 0; round < 20'000; ++round) {
    const std::string text = dice.Jumble({"after", "afterok", "singleton", ":", ",", "?", "+", "_", "[", "]", "-", "%",
                                          "*", "(", "0", "7", "4294967295", " "},
                                         8);
    if (const auto conditions = ParseDependency(text); !conditions) EXPECT_NE(conditions.error().message, "") << text;
    if (const auto pick = JobPick::Parse(text)) EXPECT_TRUE(!pick->members || !pick->members->empty()) << text;
    if (const auto array = ParseArraySpec(text)) EXPECT_GT(array->tasks.size(), 0) << text;
  }
}

}  // namespace
}  // namespace sluice
