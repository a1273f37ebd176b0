#include "model/refusal.h"

namespace sluice {
namespace {

constexpr std::pair<Refusal::Code, std::string_view> kMessages[] = {
    {Refusal::OUT_OF_REACH, "Unable to contact slurm controller (connect failure)"},
    {Refusal::NOT_STORED, "I/O error writing script/environment to file"},
    {Refusal::NOT_SUPPORTED, "Requested operation not supported on this system"},
    {Refusal::ACCESS_DENIED, "Access/permission denied"},
    {Refusal::INVALID_USER, "Invalid user id"},
    {Refusal::INVALID_JOB, "Invalid job id specified"},
    {Refusal::JOB_FINISHED, "Job has already finished"},
    {Refusal::JOB_NOT_PENDING, "Job is no longer pending execution"},
    {Refusal::JOB_NOT_RUNNING, "Job is pending execution"},
    {Refusal::INVALID_ACCOUNT, "Invalid account or account/partition combination specified"},
    {Refusal::INVALID_QOS, "Invalid qos specification"},
    {Refusal::INVALID_PARTITION, "Invalid partition name specified"},
    {Refusal::NO_DEFAULT_PARTITION, "No partition specified or system default partition"},
    {Refusal::PARTITION_CLOSED, "Required partition not available (inactive or drain)"},
    {Refusal::GROUP_NOT_ALLOWED, "User's group not permitted to use this partition"},
    {Refusal::INVALID_TIME_LIMIT, "Requested time limit is invalid (missing or exceeds some limit)"},
    {Refusal::INVALID_TIME_MIN, "Invalid time-min specification (exceeds job's time or other limits)"},
    {Refusal::INVALID_NICE, "Invalid --nice value"},
    {Refusal::INVALID_NODE_COUNT, "Node count specification invalid"},
    {Refusal::INVALID_NODE_NAME, "Invalid node name specified"},
    {Refusal::NODES_NOT_IN_PARTITION, "Requested nodes not in this partition"},
    {Refusal::TOO_MANY_CPUS, "More processors requested than permitted"},
    {Refusal::TOO_MUCH_MEMORY, "Memory required by task is not available"},
    {Refusal::NO_SUCH_NODES, "Requested node configuration is not available"},
    {Refusal::INVALID_FEATURE, "Invalid feature specification"},
    {Refusal::INVALID_PREFERENCE, "Invalid preferred feature specification"},
    {Refusal::INVALID_GRES, "Invalid generic resource (gres) specification"},
    {Refusal::QUEUE_FULL, "Resource temporarily unavailable"},
    {Refusal::TOO_LARGE, "Pathname of a file, directory or other parameter too long"},
    {Refusal::INVALID_NODE_STATE, "Invalid node state transition"},
    {Refusal::BUSY, "Requested nodes are busy"},
    {Refusal::TOO_MANY_STEPS, "Step limit reached for this job"},
    {Refusal::ASK_AGAIN, "Resource temporarily unavailable"},
    {Refusal::INVALID_ARRAY, "Invalid job array specification"},
    {Refusal::INVALID_DEPENDENCY, "Job dependency problem"},
    {Refusal::CIRCULAR_DEPENDENCY, "Circular job dependency"},
    {Refusal::DISABLED, "Requested operation is presently disabled"},
    {Refusal::PART_OF_A_WHOLE, "Operation not permitted on individual component of heterogeneous job"},
    {Refusal::OVER_LIMIT, "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"},
    {Refusal::OUT_OF_DATE, "Someone else has just changed the same records"},
    {Refusal::INVALID_LICENCE, "Invalid license specification"},
    {Refusal::INVALID_RESERVATION, "Requested reservation is invalid"},
    {Refusal::RESERVATION_DENIED, "Access denied to requested reservation"},
    {Refusal::RESERVATION_IN_USE, "Requested reservation is in use"},
    {Refusal::RESERVATION_OVERLAP, "Requested reservation overlaps with another reservation"},
    {Refusal::DUPLICATE_RESERVATION, "Duplicate reservation name"},
    {Refusal::INVALID_TIME, "Invalid time specified"},
    {Refusal::INVALID_GROUP, "Invalid group id"},
    {Refusal::PARTITION_IN_USE, "Partition is in use"},
    {Refusal::INACTIVE_FEATURE, "Active features not subset of available features"},
    {Refusal::BAD_CONFIGURATION, "Invalid configuration"},
    {Refusal::JOB_SUSPENDED, "Job is not running"},
    {Refusal::JOB_NOT_SUSPENDED, "Job is not suspended"},
    {Refusal::NODES_UNAVAILABLE, "Required node not available (down, drained or reserved)"},
};

}  // namespace

Refusal Refuse(Refusal::Code code, std::string hint, std::string detail) {
  Refusal refusal;
  refusal.set_code(code);
  refusal.set_hint(std::move(hint));
  refusal.set_detail(std::move(detail));
  return refusal;
}

Refusal Refuse(Refusal::Code code, const Error& error) { return Refuse(code, Explain(error)); }

pb::Reply ReplyWith(Refusal refusal) {
  pb::Reply reply;
  *reply.mutable_refusal() = std::move(refusal);
  return reply;
}

std::string_view MessageOf(const Refusal& refusal) {
  if (!refusal.wording().empty()) return refusal.wording();
  for (const auto& [code, message] : kMessages) {
    if (code == refusal.code()) return message;
  }
  return "Request refused";
}

Error ToError(const Refusal& refusal) { return {std::string(MessageOf(refusal)), refusal.hint()}; }

std::string Explain(const Error& error) {
  return error.hint.empty() ? error.message : error.message + "; " + error.hint;
}

}  // namespace sluice
