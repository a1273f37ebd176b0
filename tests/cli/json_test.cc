#include <cmath>

#include "cli/json/document.h"
#include "cli/json/shape.h"
#include "support/helpers.h"

namespace sluice {
namespace {

using enum JsonForm;

std::string Written(const std::function<void(JsonWriter&)>& write,
                    JsonWriter::Spacing spacing = JsonWriter::Spacing::kCompact) {
  std::string text;
  JsonWriter json([&](std::string_view piece) { text += piece; }, spacing);
  write(json);
  return std::string(Trim(text));
}

std::string AsJson(const Cell& cell, JsonForm form = kText) {
  const std::string list = Written([&](JsonWriter& json) { json.List([&] { WriteCell(cell, form, json); }); });
  return list.substr(1, list.size() - 2);
}

TEST(Json, IndentsWhatIsNested) {
  const auto write = [](JsonWriter& json) {
    json.Object([&] {
      json.Key("none").List([] {});
      json.Key("some").List([&] {
        json.Integer(-1);
        json.Object([&] { json.Key("half").Real(0.5); });
      });
    });
  };
  EXPECT_EQ(Written(write), R"({"none":[],"some":[-1,{"half":0.5}]})");
  EXPECT_EQ(Written(write, JsonWriter::Spacing::kIndented),
            "{\n  \"none\": [],\n  \"some\": [\n    -1,\n    {\n      \"half\": 0.5\n    }\n  ]\n}");
}

TEST(Json, TextIsAlwaysValidAndHarmless) {
  EXPECT_EQ(AsJson("say \"hi\"\\\n"), R"("say \"hi\"\\\n")");
  EXPECT_EQ(AsJson("naïve 日本"), "\"naïve 日本\"");
  EXPECT_EQ(AsJson("a\xFF"
                   "b\xE6\x97"),
            "\"a\uFFFDb\uFFFD\"");
  EXPECT_EQ(AsJson("\x1B[2J\x7F\xC2\x9B"), R"("\u001b[2J\u007f\u009b")");
}

TEST(Json, ALongListReachesTheSinkInSmallPieces) {
  std::size_t largest = 0;
  std::size_t total = 0;
  JsonWriter json(
      [&](std::string_view piece) {
        largest = std::max(largest, piece.size());
        total += piece.size();
      },
      JsonWriter::Spacing::kCompact);
  const std::string kilobyte(1000, 'x');
  json.List([&] {
    for (int item = 0; item < 1000; ++item) json.Object([&] { json.Key("text").Text(kilobyte); });
  });
  EXPECT_GT(total, 1'000'000);
  EXPECT_LT(largest, 100'000);
}

TEST(Json, ANumberMayBeUnsetOrInfinite) {
  EXPECT_EQ(AsJson(TimeLimit{90}, kOrUnset), R"({"set":true,"infinite":false,"number":90})");
  EXPECT_EQ(AsJson(TimeLimit::Unlimited(), kOrZero), R"({"set":false,"infinite":true,"number":0})");
  EXPECT_EQ(AsJson(NotAvailable{}, kOrUnset), R"({"set":false,"infinite":false,"number":0})");
  EXPECT_EQ(AsJson("NONE", kOrZero), R"({"set":true,"infinite":false,"number":0})");
  EXPECT_EQ(AsJson(Real{HUGE_VAL, "inf"}, kRealOrUnset), R"({"set":false,"infinite":true,"number":0.0})");
  EXPECT_EQ(AsJson(Absent{}), R"("")");
}

TEST(Json, AnExitCodeIsAStatusOrASignal) {
  EXPECT_THAT(AsJson(ExitStatus{3, 0}, kExitCode),
              HasSubstr(R"("status":["ERROR"],"return_code":{"set":true,"infinite":false,"number":3})"));
  EXPECT_THAT(AsJson(ExitStatus{0, 15}, kExitCode),
              AllOf(HasSubstr(R"(["SIGNALED"],"return_code":{"set":false)"), HasSubstr(R"(15},"name":"TERM")")));
}

TEST(Json, PathsThatShareAStartShareAnObject) {
  static constexpr JsonField<int> kPaths[] = {{"a.time.start", kInteger, [](const int& row) -> Cell { return row; }},
                                              {"a.name,b.name"},
                                              {"b.other"},
                                              {"a.time.end", kInteger}};
  EXPECT_EQ(Written([](JsonWriter& json) { JsonShape<int>(kPaths, "a.").Write(7, json); }),
            R"({"time":{"start":7,"end":0},"name":""})");
}

TEST(Json, AListingThatBreaksOffIsStillADocument) {
  const std::string document = Written([](JsonWriter& json) {
    const auto break_off = [](JsonWriter& members) -> OrRefusal<> {
      members.Key("jobs").List([&] { members.Integer(1); });
      return Refuse(Refusal::INVALID_JOB);
    };
    EXPECT_FALSE(WriteJsonDocument({.cluster = "campus"}, break_off, json));
  });
  EXPECT_THAT(document, AllOf(testing::StartsWith(R"({"jobs":[1],"meta":{)"), HasSubstr(R"("cluster":"campus")"),
                              HasSubstr(R"("error_number":2017)"), testing::EndsWith(R"("warnings":[]})")));
}

}  // namespace
}  // namespace sluice
