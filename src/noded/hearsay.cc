#include "noded/hearsay.h"

#include <spdlog/spdlog.h>

#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

constexpr const char* kControllersFile = "/controllers";
constexpr const char* kSpreadFile = "/spread";

}  // namespace

std::string Hearsay::Recall(const char* file) const {
  const Result<std::string> known = ReadFile(folder_ + file);
  return known ? *known : "";
}

void Hearsay::Keep(const char* file, const std::string& text) const {
  if (const Status kept = text == Recall(file) ? Ok{} : ReplaceFile(folder_ + file, text, 0644); !kept)
    spdlog::warn("{}", kept.error().message);
}

std::vector<std::string> Hearsay::Controllers() const { return SplitList(Recall(kControllersFile)); }

Seconds Hearsay::Spread() const { return Seconds{ParseNumber<std::uint16_t>(Recall(kSpreadFile)).value_or(0)}; }

void Hearsay::Keep(const pb::Leadership& news) const {
  Keep(kControllersFile, Join(news.controllers()));
  KeepSpread(news.spread_milliseconds());
}

void Hearsay::KeepSpread(std::uint32_t milliseconds) const {
  const std::uint32_t seconds = milliseconds / 1000;
  Keep(kSpreadFile, seconds > 0 ? std::to_string(seconds) : "");
}

}  // namespace sluice
