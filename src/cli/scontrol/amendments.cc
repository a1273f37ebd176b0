#include "cli/scontrol/amendments.h"

#include <fmt/format.h>

#include "cli/client.h"
#include "config/keys.h"
#include "config/node_lines.h"
#include "config/partition_lines.h"
#include "os/command_line.h"

namespace sluice {
namespace {

constexpr std::string_view kUpdateFailure = "slurm_update error: ";

bool HasKey(Words words, std::string_view name) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return Abbreviates(Cut(word, '=').before, name, 3); });
}

struct Named {
  std::string name;
  std::vector<std::string> rest;
};

// "node n1" is as good as "NodeName=n1".
Named TakeName(Words words, std::string_view key) {
  Named named;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const Halves pair = Cut(words[index], '=');
    if (!Abbreviates(pair.before, key, 3)) {
      named.rest.push_back(words[index]);
    } else {
      named.name = pair.after ? std::string(*pair.after) : ++index < words.size() ? words[index] : "";
    }
  }
  return named;
}

void AddSetting(google::protobuf::RepeatedPtrField<pb::Setting>& settings, std::string_view key,
                std::string_view value) {
  pb::Setting& setting = *settings.Add();
  setting.set_key(std::string(key));
  setting.set_value(std::string(value));
}

int SendChange(const pb::Request& request, std::string_view failure, const Patience& patience = OnlyOnce()) {
  const OrRefusal<pb::Reply> reply = Ask(request, patience);
  return reply ? 0 : ReportWithDetail(reply.error(), failure);
}

Error NotUpdatable(const std::string& word, std::string hint) {
  return {fmt::format("Update of this parameter is not supported: {}\nRequest aborted", Excerpt(word)),
          std::move(hint)};
}

Status ReadNodeState(const std::string& word, std::string_view value, pb::UpdateNodes& update) {
  constexpr std::pair<std::string_view, pb::UpdateNodes::State> kStates[] = {{"DRAIN", pb::UpdateNodes::DRAIN},
                                                                             {"DOWN", pb::UpdateNodes::DOWN},
                                                                             {"RESUME", pb::UpdateNodes::RESUME},
                                                                             {"UNDRAIN", pb::UpdateNodes::UNDRAIN},
                                                                             {"IDLE", pb::UpdateNodes::IDLE}};
  for (const auto& [name, state] : kStates) {
    if (Abbreviates(value, name, 3)) update.set_state(state);
  }
  if (update.state() != pb::UpdateNodes::UNCHANGED) return Ok{};
  return Error{"Invalid input: " + Excerpt(word), "the states are DRAIN, DOWN, RESUME, UNDRAIN and IDLE"};
}

Status ReadNodePair(const std::string& word, pb::UpdateNodes& update) {
  const Halves pair = Cut(word, '=');
  const std::string value(pair.after.value_or(""));
  const auto is = [&](std::string_view key, std::size_t shortest) {
    return pair.after && Abbreviates(pair.before, key, shortest);
  };
  if (is("State", 3)) return ReadNodeState(word, value, update);
  if (is("ResumeAfter", 4)) {
    const std::optional<std::int64_t> seconds = ParseNumber<std::int64_t>(value);
    if (!seconds)
      return Error{"Invalid value " + Excerpt(value) + " for ResumeAfter", "write seconds, or -1 for never"};
    update.set_resume_after_seconds(*seconds);
  } else if (is("Reason", 3)) {
    update.set_reason(value);
  } else if (is("Comment", 3)) {
    update.set_comment(value);
  } else if (is("Extra", 1)) {
    update.set_extra(value);
  } else if (const auto key = pair.after ? NodeKeyFor(pb::Amendment::UPDATE, pair.before) : std::nullopt) {
    AddSetting(*update.mutable_settings(), *key, value);
  } else {
    return NotUpdatable(word,
                        "write State, Reason, ResumeAfter, Comment, Extra, AvailableFeatures, ActiveFeatures, "
                        "Weight or Gres; the rest is in slurm.conf");
  }
  return Ok{};
}

// What no partition could take is refused here, in Slurm's words. Returns an exit status.
int ReadPartition(Words words, pb::Amendment& amendment) {
  const Named named = TakeName(words, "PartitionName");
  amendment.set_name(named.name);
  PartitionConfig trial;
  for (const std::string& word : named.rest) {
    const Halves pair = Cut(word, '=');
    if (pair.after && FindName("Nodes+,Nodes-", pair.before)) {
      AddSetting(*amendment.mutable_settings(), pair.before, *pair.after);
      continue;
    }
    const std::optional<std::string_view> key = pair.after ? PartitionKeyFor(pair.before) : std::nullopt;
    if (!key) return Complain(NotUpdatable(word, "write KEY=VALUE as in slurm.conf"));
    if (key == "Nodes" && (pair.after->starts_with('+') || pair.after->starts_with('-'))) {
      AddSetting(*amendment.mutable_settings(), fmt::format("Nodes{}", pair.after->front()), pair.after->substr(1));
      continue;
    }
    AddSetting(*amendment.mutable_settings(), *key, *pair.after);
    const Status read = ChangePartition(trial, *amendment.settings().rbegin());
    if (read) continue;
    if (key != "State") return Fail({"Invalid input: " + Excerpt(word), Explain(read.error())});
    PrintError("Invalid input: " + Excerpt(word));
    return Fail({"Acceptable State values are UP, DOWN, DRAIN and INACTIVE"});
  }
  return 0;
}

}  // namespace

bool NamesNodes(Words words) { return HasKey(words, "NodeName"); }
bool NamesPartition(Words words) { return HasKey(words, "PartitionName"); }

int CreateNodes(Words words) {
  const Named named = TakeName(words, "NodeName");
  pb::Request request;
  request.mutable_create_nodes()->set_name(named.name);
  for (const std::string& word : named.rest) {
    const Halves pair = Cut(word, '=');
    // Slurm asks for one of these. Here any new node simply waits for its daemon.
    if (FindName("State=CLOUD,State=FUTURE,State=UNKNOWN,State=IDLE", word)) continue;
    const auto key = pair.after ? NodeKeyFor(pb::Amendment::CREATE, pair.before) : std::nullopt;
    if (!key)
      return Fail({"Invalid input: " + Excerpt(word), "write KEY=VALUE as in slurm.conf, and set a State later"});
    AddSetting(*request.mutable_create_nodes()->mutable_settings(), *key, *pair.after);
  }
  return SendChange(request, "Error creating node(s): ");
}

int UpdateNodes(Words words) {
  const Named named = TakeName(words, "NodeName");
  pb::UpdateNodes update;
  update.set_nodes(named.name);
  for (const std::string& word : named.rest) {
    if (const Status read = ReadNodePair(word, update); !read) return Complain(read.error());
  }
  if (named.name.empty()) return Complain({"No valid entity in update command", "write NodeName=NODES"});
  if (named.rest.empty()) return Complain({"No changes specified", "add KEY=VALUE"});
  if (update.reason().empty() && (update.state() == pb::UpdateNodes::DRAIN || update.state() == pb::UpdateNodes::DOWN))
    return Complain({"You must specify a reason when DOWNING or DRAINING a node. Request denied", "add Reason=TEXT"});
  const bool is_plain = update.settings().empty() && !update.has_comment() && !update.has_extra() &&
                        !update.has_resume_after_seconds() && update.state() != pb::UpdateNodes::IDLE;
  pb::Request request;
  *(is_plain ? request.mutable_update_nodes() : request.mutable_amend_nodes()) = update;
  return SendChange(request, kUpdateFailure, {});
}

int DeleteNodes(Words words) {
  const Named named = TakeName(words, "NodeName");
  if (named.name.empty() || !named.rest.empty()) return Complain({"Invalid input", "write delete NodeName=NODES"});
  pb::Request request;
  request.set_delete_nodes(named.name);
  return SendChange(request, "delete_node " + Excerpt(words.front()) + ": ");
}

int CreatePartition(Words words) {
  pb::Request request;
  if (const int status = ReadPartition(words, *request.mutable_create_partition()); status != 0) return status;
  return SendChange(request, "Error creating the partition: ");
}

int UpdatePartition(Words words) {
  pb::Request request;
  if (const int status = ReadPartition(words, *request.mutable_update_partition()); status != 0) return status;
  if (request.update_partition().settings().empty()) return Complain({"No changes specified", "add KEY=VALUE"});
  return SendChange(request, kUpdateFailure, {});
}

int DeletePartition(Words words) {
  const Named named = TakeName(words, "PartitionName");
  if (!named.rest.empty()) return Complain({"Invalid input", "write delete PartitionName=NAME"});
  pb::Request request;
  request.set_delete_partition(named.name);
  return SendChange(request, "delete_partition " + Excerpt(words.front()) + ": ");
}

}  // namespace sluice
