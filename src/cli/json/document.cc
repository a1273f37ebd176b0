#include "cli/json/document.h"

#include "cli/json/shape.h"
#include "model/slurm_errors.h"
#include "model/version.h"

namespace sluice {
namespace {

using enum JsonForm;
using Meta = const JsonMeta&;

template <std::size_t Part>
Cell VersionPart(Meta /*meta*/) {
  return std::string(Split(kSlurmVersion, '.')[Part]);
}

constexpr JsonField<JsonMeta> kMetaFields[] = {
    {"plugin.type,plugin.name"},
    {"plugin.data_parser", kText, [](Meta) -> Cell { return std::string(kDataParser); }},
    // By this, programs learn that sacct works.
    {"plugin.accounting_storage", kText, [](Meta) -> Cell { return "accounting_storage/slurmdbd"; }},
    {"client.source", kText, [](Meta meta) -> Cell { return meta.source; }},
    {"client.user", kText, [](Meta meta) -> Cell { return meta.user; }},
    {"client.group", kText, [](Meta meta) -> Cell { return meta.group; }},
    {"command", [](Meta meta, JsonWriter& json) { json.Texts(meta.command); }},
    {"slurm.version.major", kText, VersionPart<0>},
    {"slurm.version.minor", kText, VersionPart<1>},
    {"slurm.version.micro", kText, VersionPart<2>},
    {"slurm.release", kText, [](Meta) -> Cell { return std::string(kSlurmVersion); }},
    {"slurm.cluster", kText, [](Meta meta) -> Cell { return meta.cluster; }},
};

void WriteError(const Refusal& refusal, Meta meta, JsonWriter& json) {
  json.Object([&] {
    json.Key("description").Text(refusal.hint().empty() ? MessageOf(refusal) : std::string_view(refusal.hint()));
    json.Key("error_number").Integer(ErrorNumberOf(refusal));
    json.Key("error").Text(MessageOf(refusal));
    json.Key("source").Text(meta.command.empty() ? "" : meta.command.front());
  });
}

}  // namespace

int ErrorNumberOf(const Refusal& refusal) {
  switch (refusal.code()) {
    case Refusal::INVALID_PARTITION:
      return 2000;
    case Refusal::INVALID_JOB:
      return 2017;
    case Refusal::INVALID_NODE_NAME:
      return 2018;
    case Refusal::INVALID_RESERVATION:
      return 2053;
    case Refusal::JOB_FINISHED:
      return 2021;
    default:
      break;
  }
  const auto known = std::ranges::find(SlurmErrors(), refusal.code(), &SlurmError::code);
  return known == SlurmErrors().end() ? -1 : static_cast<int>(known->number);
}

OrRefusal<> WriteJsonDocument(const JsonMeta& meta, const JsonMembers& write_members, JsonWriter& json) {
  OrRefusal<> written;
  json.Object([&] {
    written = write_members(json);
    JsonShape<JsonMeta>(kMetaFields).Write(meta, json.Key("meta"));
    json.Key("errors").List([&] {
      if (!written) WriteError(written.error(), meta, json);
    });
    json.Key("warnings").List([&] {
      for (const std::string& warning : meta.warnings) {
        json.Object([&] {
          json.Key("description").Text(warning);
          json.Key("source").Text(meta.command.empty() ? "" : meta.command.front());
        });
      }
    });
  });
  return written;
}

void WriteLastUpdate(Time time, JsonWriter& json) { WriteCell(time, kOrZero, json.Key("last_update")); }

}  // namespace sluice
