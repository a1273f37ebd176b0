#include "model/constraint.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/limits.h"
#include "model/sizes.h"
#include "model/text.h"
#include "model/times.h"
#include "support/helpers.h"

namespace sluice {
namespace {

TEST(HostList, FoldingThenExpandingGivesTheSameNames) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    std::vector<std::string> names;
    for (unsigned count = 1 + dice.Below(20); count > 0; --count) {
      names.push_back(dice.OneOf({"n", "n0", "n00", "gpu", "r1n", "a-"}) +
                      dice.OneOf({"", std::to_string(dice.Below(12)), std::to_string(95 + dice.Below(10))}));
    }
    EXPECT_EQ(*ExpandHostList(FoldHostList(names)), names) << "seed " << seed;
  }
}

TEST(HostList, KeepsPaddingAndMultipliesRanges) {
  EXPECT_THAT(*ExpandHostList("r[1-2]n[09-10]"), ElementsAre("r1n09", "r1n10", "r2n09", "r2n10"));
  EXPECT_EQ(FoldSortedHostList({"n10", "n9", "n9", "a"}), "a,n[9-10]");
}

TEST(HostList, RefusesWhatIsMalformedOrPastTheLimit) {
  for (const char* list : {"n[1-", "n[2-1]", "n[a-b]", "n]", "n[0-4000000000]", "a[1-999]b[1-999]c[1-999]"}) {
    EXPECT_FALSE(ExpandHostList(list)) << list;
  }
}

TEST(Sizes, ReadsEverySpellingThatHasOneMeaning) {
  const std::map<std::string, Megabytes> sizes = {{"4000", 4000}, {"4G", 4096},   {"4gb", 4096},
                                                  {"4GiB", 4096}, {"1.5G", 1536}, {"4 G", 4096},
                                                  {"1500K", 2},   {"0", 0},       {"1T", 1 << 20}};
  for (const auto& [text, size] : sizes) EXPECT_EQ(*ParseMegabytes(text), size) << text;
  for (const char* text : {"", "G", "4,000", "1.5", "-5", "2X", "4GG", "1e99", "99999999999999P"})
    EXPECT_FALSE(ParseMegabytes(text)) << text;
}

TEST(Sizes, WhatIsPrintedReadsBack) {
  Dice dice(1);
  for (int round = 0; round < 2000; ++round) {
    const Megabytes size = Megabytes{dice.Below(5000)} << dice.Below(22);
    EXPECT_EQ(*ParseMegabytes(FormatMegabytes(size)), size) << FormatMegabytes(size);
  }
}

TEST(Times, ReadsEveryLayoutOfALimit) {
  const std::map<std::string, std::uint32_t> limits = {
      {"90", 90},       {"5:30", 6},   {"1:02:03", 63}, {"1-12", 2160}, {"1-2:30", 1590},
      {"00:90:00", 90}, {"24h", 1440}, {"1h30m", 90},   {"1.5h", 90},   {"2days", 2880}};
  for (const auto& [text, minutes] : limits) EXPECT_EQ(ParseTimeLimit(text)->minutes(), minutes) << text;
  EXPECT_TRUE(ParseTimeLimit("0")->unlimited());
  for (const char* text : {"", "1:00:00:00", "1.5", "soon", "1-", "99999999999", "h"})
    EXPECT_FALSE(ParseTimeLimit(text)) << text;
}

TEST(Times, WhatIsPrintedReadsBack) {
  Dice dice(2);
  for (int round = 0; round < 1000; ++round) {
    const Seconds duration{dice.Below(4'000'000)};
    EXPECT_EQ(
        *ParseDuration(FormatDuration(duration, round % 2 == 0 ? DurationStyle::kCompact : DurationStyle::kPadded)),
        duration);
    const std::string time = FormatTime(FromUnix(1'700'000'000) + 100 * duration);
    EXPECT_EQ(FormatTime(*ParseTime(time, Time{})), time);
  }
}

TEST(Times, ATimeOfDayThatHasPassedMeansTomorrow) {
  const Time now = *ParseTime("2040-03-04T12:30", Time{});
  EXPECT_EQ(FormatTime(*ParseTime("16:00", now)), "2040-03-04T16:00:00");
  EXPECT_EQ(FormatTime(*ParseTime("noon", now)), "2040-03-05T12:00:00");
  EXPECT_EQ(FormatTime(*ParseTime("now+2hours", now)), "2040-03-04T14:30:00");
  EXPECT_FALSE(ParseTime("2040-02-30", now));
}

TEST(Times, ADateNeedsNoSeparators) {
  const Time now = *ParseTime("2040-03-04T12:30", Time{});
  EXPECT_EQ(FormatTime(*ParsePastTime("0102", now)), "2040-01-02T00:00:00");
  EXPECT_EQ(FormatTime(*ParsePastTime("123139", now)), "2039-12-31T00:00:00");
  EXPECT_EQ(FormatTime(*ParsePastTime("0102-05:06", now)), "2040-01-02T05:06:00");
  for (const char* text : {"102", "2011", "0230", "1301", "01020", "20400102", "2040-13-01"})
    EXPECT_FALSE(ParsePastTime(text, now)) << text;
}

TEST(Times, BothClockChangesAreReadAsPeopleMeanThem) {
  const Zone berlin("CET-1CEST,M3.5.0,M10.5.0/3");
  const auto utc = [](const std::string& text) { return *ParsePastTime(text + "Z", Time{}); };
  EXPECT_EQ(*ParsePastTime("2027-10-31T02:30", Time{}), utc("2027-10-31T00:30"));
  EXPECT_EQ(*ParsePastTime("2027-10-31T02:30+01:00", Time{}), utc("2027-10-31T01:30"));
  EXPECT_EQ(*ParsePastTime("@1824946200", Time{}), utc("2027-10-31T01:30"));
  EXPECT_EQ(*ParsePastTime("2027-03-28T03:00", Time{}) - *ParsePastTime("2027-03-28T01:00", Time{}),
            std::chrono::hours{1});
  for (const auto& [noon, hours] : {std::pair(utc("2027-03-28T12:00"), 23), std::pair(utc("2027-10-31T12:00"), 25)}) {
    EXPECT_EQ(StartOfPeriod(Period::kDay, noon, 1) - StartOfPeriod(Period::kDay, noon), std::chrono::hours{hours});
    EXPECT_EQ(FormatTime(*ParsePastTime("01:00", noon), "%d %H:%M"), FormatTime(noon, "%d 01:00"));
  }
}

TEST(Constraint, AndAndOrBindEquallyFromTheLeft) {
  const auto passes = [](const char* text, const std::vector<std::string>& features) {
    return ParseConstraint(text)->every_node.Passes(features);
  };
  EXPECT_FALSE(passes("a|b&c", {"a"}));
  EXPECT_TRUE(passes("a|(b&c)", {"a"}));
  EXPECT_TRUE(passes("a&b|c", {"c"}));
}

TEST(Constraint, RefusesNestingPastTheLimit) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '(') + "a" + std::string(depth, ')'); };
  EXPECT_TRUE(ParseConstraint(nested(kMaxNesting - 1)));
  EXPECT_FALSE(ParseConstraint(nested(100'000)));
}

TEST(Gres, TellsATypeFromACount) {
  const std::vector<Gres> list = *ParseGresList("gpu,gpu:2,gpu:a40,gpu:nvidia_h100_3g.40gb:1,gpu=3");
  std::vector<std::string> read;
  read.reserve(list.size());
  for (const Gres& gres : list) read.push_back(FormatGres(gres.name, gres.type, gres.count));
  EXPECT_THAT(read, ElementsAre("gpu:1", "gpu:2", "gpu:a40:1", "gpu:nvidia_h100_3g.40gb:1", "gpu:3"));
  EXPECT_FALSE(ParseGresList("gpu:1:a40"));
}

TEST(Text, OnlyControlCharactersAreMasked) {
  EXPECT_EQ(Printable("a\tb\n\x1B\x7F\u009B\u0085"), "a\tb???????");
  EXPECT_EQ(Printable("\u00A0é ě 日本"), "\u00A0é ě 日本");  // "ě" ends in the byte 0x9B.
}

TEST(Parsers, AnyTextGivesAValueOrAPrintableReason) {
  const std::vector<std::string> pieces = {"[",          "]",  "(",    ")",    "-",
                                           ",",          ":",  "*",    "&",    "|",
                                           ".",          "=",  " ",    "0",    "7",
                                           "4294967296", "G",  "h",    "n",    "gpu",
                                           "now+",       "\n", "\xFF", "\x1B", std::string(1, '\0')};
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const std::string text = Dice(seed).Jumble(pieces, 9);
    for (const std::string& message :
         {ErrorOf(ExpandHostList(text)), ErrorOf(ParseMegabytes(text)), ErrorOf(ParseTimeLimit(text)),
          ErrorOf(ParseTime(text, Time{})), ErrorOf(ParseConstraint(text)), ErrorOf(ParseGresList(text))}) {
      EXPECT_TRUE(!message.empty() && message == Printable(message)) << "seed " << seed << ": " << message;
    }
  }
}

}  // namespace
}  // namespace sluice
