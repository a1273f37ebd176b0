#include "lua/job_fields.h"

#include <fmt/format.h>

#include <cmath>

#include "model/job.h"
#include "model/limits.h"
#include "model/mail_types.h"
#include "model/text.h"

namespace sluice {
namespace {

using Job = const pb::JobDescription&;
using Edited = pb::JobDescription&;
using Value = const LuaValue&;

const pb::JobRequest& Request(Job job) { return job.request(); }
const pb::Resources& Asked(Job job) { return job.request().resources(); }
const pb::JobDetails& Details(Job job) { return job.submission().details(); }
pb::JobRequest& EditRequest(Edited job) { return *job.mutable_request(); }
pb::Resources& EditAsked(Edited job) { return *job.mutable_request()->mutable_resources(); }
pb::JobDetails& EditDetails(Edited job) { return *job.mutable_submission()->mutable_details(); }

LuaValue TextOrNil(const std::string& text) { return text.empty() ? LuaValue() : text; }
LuaValue Whole(std::integral auto number) { return static_cast<std::int64_t>(number); }
bool IsNil(Value value) { return std::holds_alternative<std::monostate>(value); }

std::string TextIn(Value value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::to_string(*real);
  return IsNil(value) ? "" : std::get<std::string>(value);
}

// Nothing for nil and for `unset`. A fraction is dropped.
Result<std::optional<std::uint64_t>> NumberIn(Value value, double unset, std::uint64_t most) {
  if (IsNil(value)) return std::nullopt;
  const std::optional<double> number = ParseNumber<double>(TextIn(value));
  if (number == unset) return std::nullopt;
  if (!number || !(*number >= 0 && *number <= static_cast<double>(most)))
    return Error{fmt::format("expected a number from 0 to {}", most)};
  return static_cast<std::uint64_t>(*number);
}

// A protobuf field has no pointer to it, so its three accessors are named here once.
#define TEXT_FIELD(names, Part, field)                                                                   \
  {                                                                                                      \
    names, [](Job job) { return TextOrNil(Part(job).field()); }, [](Edited job, Value value) -> Status { \
      IsNil(value) ? Edit##Part(job).clear_##field() : Edit##Part(job).set_##field(TextIn(value));       \
      return Ok{};                                                                                       \
    }                                                                                                    \
  }

#define COUNT_FIELD(names, Part, field, unset, most)                                                     \
  {                                                                                                      \
    names, [](Job job) { return Part(job).has_##field() ? Whole(Part(job).field()) : LuaValue(unset); }, \
        [](Edited job, Value value) -> Status {                                                          \
          const std::optional<std::uint64_t> number = TRY(NumberIn(value, unset, most));                 \
          number ? Edit##Part(job).set_##field(static_cast<decltype(Part(job).field())>(*number))        \
                 : Edit##Part(job).clear_##field();                                                      \
          return Ok{};                                                                                   \
        }                                                                                                \
  }

#define GPU_FIELD(names, field)                                                             \
  {                                                                                         \
    names, [](Job job) { return TextOrNil(Prefixed("gres/gpu:", Asked(job).field())); },    \
        [](Edited job, Value value) -> Status {                                             \
          const std::string gpus = TRY(GpusIn(value));                                      \
          gpus.empty() ? EditAsked(job).clear_##field() : EditAsked(job).set_##field(gpus); \
          return Ok{};                                                                      \
        }                                                                                   \
  }

constexpr std::uint64_t kMost32 = 0xFFFF'FFFF;
constexpr std::uint64_t kLastTime = 253'402'300'799;

std::string Prefixed(const std::string& prefix, const std::string& list) {
  std::vector<std::string> items = SplitList(list);
  for (std::string& item : items) item.insert(0, prefix);
  return Join(items);
}

// Slurm has written "gpu:1", "gres:gpu:1" and "gres/gpu:1" over the years.
std::vector<std::string> GresIn(Value value) {
  std::vector<std::string> items = SplitList(ReplaceAll(TextIn(value), "=", ":"));
  for (std::string& item : items) {
    if (item.starts_with("gres/") || item.starts_with("gres:")) item.erase(0, std::size("gres"));
  }
  return items;
}

Result<std::string> GpusIn(Value value) {
  std::vector<std::string> items = GresIn(value);
  for (std::string& item : items) {
    if (!item.starts_with("gpu:")) return Error{"expected gres/gpu:[TYPE:]COUNT"};
    item.erase(0, std::size("gpu"));
  }
  return Join(items);
}

Result<std::optional<std::uint64_t>> EachGpuIn(Value value, std::uint64_t most) {
  return NumberIn(TextOrNil(TRY(GpusIn(value))), -1, most);
}

LuaValue GresPerNode(Job job) {
  return TextOrNil(
      Join(SplitList(Prefixed("gres/gpu:", Asked(job).gpus_per_node()) + "," + Prefixed("gres/", Asked(job).gres()))));
}

Status SetGresPerNode(Edited job, Value value) {
  EditAsked(job).clear_gpus_per_node();
  IsNil(value) ? EditAsked(job).clear_gres() : EditAsked(job).set_gres(Join(GresIn(value)));
  return Ok{};
}

bool HasMemory(Job job, pb::Memory::Per per) { return Asked(job).has_memory() && Asked(job).memory().per() == per; }

template <pb::Memory::Per per>
LuaValue MemoryPer(Job job) {
  return HasMemory(job, per) ? Whole(Asked(job).memory().megabytes()) : LuaValue();
}

template <pb::Memory::Per per>
Status SetMemoryPer(Edited job, Value value) {
  const std::optional<std::uint64_t> megabytes =
      TRY(per == pb::Memory::GPU ? EachGpuIn(value, kMaxMegabytes) : NumberIn(value, kNoValue64, kMaxMegabytes));
  if (!megabytes && HasMemory(job, per)) EditAsked(job).clear_memory();
  if (!megabytes) return Ok{};
  EditAsked(job).mutable_memory()->set_megabytes(*megabytes);
  EditAsked(job).mutable_memory()->set_per(per);
  return Ok{};
}

LuaValue EitherMemory(Job job) {
  if (HasMemory(job, pb::Memory::CPU)) return kMemoryPerCpu + static_cast<double>(Asked(job).memory().megabytes());
  return HasMemory(job, pb::Memory::NODE) ? MemoryPer<pb::Memory::NODE>(job) : kNoValue64;
}

Status SetEitherMemory(Edited job, Value value) {
  if (const auto* real = std::get_if<double>(&value); real != nullptr && *real >= kMemoryPerCpu && *real < kNoValue64)
    return Error{"a number with MEM_PER_CPU in it has lost its last digits; set min_mem_per_cpu"};
  TRY(SetMemoryPer<pb::Memory::CPU>(job, {}));
  return SetMemoryPer<pb::Memory::NODE>(job, value);
}

std::uint64_t NodesAtLeast(Job job) { return std::max(Asked(job).min_nodes(), 1U); }

LuaValue LeastCpus(Job job) {
  if (job.has_job_id() && !job.has_record() && !job.request().has_resources()) return kNoValue;
  const pb::Resources& asked = Asked(job);
  const std::uint64_t tasks =
      asked.has_tasks() ? asked.tasks() : NodesAtLeast(job) * std::max(asked.tasks_per_node(), 1U);
  return Whole(std::max(tasks * std::max(asked.cpus_per_task(), 1U), NodesAtLeast(job) * asked.min_cpus_per_node()));
}

// They are spread evenly over the fewest nodes that the job would take.
Status SetLeastCpus(Edited job, Value value) {
  if (const std::optional<std::uint64_t> cpus = TRY(NumberIn(value, kNoValue, kMaxCount)))
    EditAsked(job).set_min_cpus_per_node(
        static_cast<std::uint32_t>((*cpus + NodesAtLeast(job) - 1) / NodesAtLeast(job)));
  return Ok{};
}

LuaValue LeastCpusPerNode(Job job) {
  const std::uint32_t cpus =
      std::max(Asked(job).min_cpus_per_node(), Asked(job).cpus_per_task() * std::max(Asked(job).tasks_per_node(), 1U));
  return cpus > 0 ? Whole(cpus) : kNoValue16;
}

Status SetLeastCpusPerNode(Edited job, Value value) {
  const std::optional<std::uint64_t> cpus = TRY(NumberIn(value, kNoValue16, kMaxCount));
  cpus ? EditAsked(job).set_min_cpus_per_node(static_cast<std::uint32_t>(*cpus))
       : EditAsked(job).clear_min_cpus_per_node();
  return Ok{};
}

LuaValue Sharing(Job job) {
  if (Asked(job).sharing() == pb::Resources::EXCLUSIVE) return Whole(0);
  if (Asked(job).sharing() == pb::Resources::EXCLUSIVE_TO_USER) return Whole(2);
  return Asked(job).oversubscribe() ? Whole(1) : kNoValue16;
}

Status SetSharing(Edited job, Value value) {
  const std::optional<std::uint64_t> way = TRY(NumberIn(value, kNoValue16, 2));
  EditAsked(job).set_oversubscribe(way == 1);
  EditAsked(job).set_sharing(way == 0   ? pb::Resources::EXCLUSIVE
                             : way == 2 ? pb::Resources::EXCLUSIVE_TO_USER
                                        : pb::Resources::SHARED);
  return Ok{};
}

LuaValue MailBits(Job job) {
  std::uint32_t bits = 0;
  for (const MailTypeName& row : MailTypeNames())
    bits |= Contains(Details(job).mail_types(), row.name) ? row.slurm_bit : 0;
  return Whole(bits);
}

Status SetMailBits(Edited job, Value value) {
  const std::uint64_t bits = TRY(NumberIn(value, kNoValue16, kMost32)).value_or(0);
  EditDetails(job).clear_mail_types();
  for (const MailTypeName& row : MailTypeNames()) {
    if ((bits & row.slurm_bit) != 0) EditDetails(job).add_mail_types(std::string(row.name));
  }
  return Ok{};
}

Status SetNice(Edited job, Value value) {
  const std::optional<std::uint64_t> nice = TRY(NumberIn(value, kNoValue, kMost32));
  nice ? EditRequest(job).set_nice(static_cast<std::int32_t>(static_cast<std::int64_t>(*nice) - kNiceOffset))
       : EditRequest(job).clear_nice();
  return Ok{};
}

Status SetSiteFactor(Edited job, Value value) {
  const std::optional<std::uint64_t> factor = TRY(NumberIn(value, kNoValue, kNiceOffset - 1));
  factor ? EditRequest(job).set_site_factor(static_cast<std::int32_t>(*factor)) : EditRequest(job).clear_site_factor();
  return Ok{};
}

Status SetPartitions(Edited job, Value value) {
  const std::vector<std::string> names = SplitList(TextIn(value));
  EditRequest(job).mutable_partitions()->Assign(names.begin(), names.end());
  return Ok{};
}

Status SetCpusPerGpu(Edited job, Value value) {
  const std::optional<std::uint64_t> cpus = TRY(EachGpuIn(value, kMaxCount));
  cpus ? EditAsked(job).set_cpus_per_gpu(static_cast<std::uint32_t>(*cpus)) : EditAsked(job).clear_cpus_per_gpu();
  return Ok{};
}

LuaValue StateNumber(Job job) {
  constexpr pb::JobState kInSlurmsOrder[] = {pb::PENDING, pb::RUNNING, pb::SUSPENDED, pb::COMPLETED, pb::CANCELLED,
                                             pb::FAILED,  pb::TIMEOUT, pb::NODE_FAIL, pb::PREEMPTED};
  const pb::JobState state = IsSuspended(job.record())              ? pb::SUSPENDED
                             : HoldsResources(job.record().state()) ? pb::RUNNING
                                                                    : job.record().state();
  const pb::JobState* found = std::ranges::find(kInSlurmsOrder, state);
  return job.has_record()
             ? Whole((found == std::end(kInSlurmsOrder) ? std::ranges::find(kInSlurmsOrder, pb::FAILED) : found) -
                     kInSlurmsOrder)
             : LuaValue();
}

constexpr LuaField kLuaFields[] = {
    TEXT_FIELD("account", Request, account),
    TEXT_FIELD("admin_comment", Details, admin_comment),
    {"alloc_node", [](Job job) { return TextOrNil(Details(job).submit_host()); }},
    {"argc", [](Job job) { return Whole(Details(job).command().empty() ? 0 : 1 + Details(job).arguments_size()); }},
    {"array_inx", [](Job job) { return TextOrNil(job.array()); },
     [](Edited job, Value value) -> Status {
       job.set_array(TextIn(value));
       return Ok{};
     }},
    {"assoc_qos", [](Job job) { return TextOrNil(job.allowed_qos()); }},
    COUNT_FIELD("begin_time", Request, begin_time, std::int64_t{0}, kLastTime),
    {"bitflags,contiguous,reboot", [](Job) { return Whole(0); }},
    TEXT_FIELD("comment", Details, comment),
    COUNT_FIELD("cores_per_socket", Asked, cores_per_socket, kNoValue16, kMaxCount),
    COUNT_FIELD("cpus_per_task", Asked, cpus_per_task, kNoValue16, kMaxCount),
    {"cpus_per_tres",
     [](Job job) {
       return Asked(job).has_cpus_per_gpu() ? fmt::format("gres/gpu:{}", Asked(job).cpus_per_gpu()) : LuaValue();
     },
     SetCpusPerGpu},
    COUNT_FIELD("deadline", Request, deadline, std::int64_t{0}, kLastTime),
    {"default_account", [](Job job) { return TextOrNil(job.default_account()); }},
    {"default_qos", [](Job job) { return TextOrNil(job.default_qos()); }},
    TEXT_FIELD("dependency", Details, dependency),
    {"end_time", [](Job job) { return Whole(job.record().outcome().end_time()); }},
    TEXT_FIELD("exc_nodes", Asked, excluded_nodes),
    TEXT_FIELD("features", Asked, constraint),
    {"gres,tres_per_node", GresPerNode, SetGresPerNode},
    {"group_id", [](Job job) { return Whole(job.gid()); }},
    {"het_job_offset,pack_job_offset", [](Job job) { return job.has_component() ? Whole(job.component()) : kNoValue; }},
    {"job_id", [](Job job) { return job.has_job_id() ? Whole(job.job_id()) : LuaValue(); }},
    {"job_state", StateNumber},
    TEXT_FIELD("licenses", Asked, licences),
    {"mail_type", MailBits, SetMailBits},
    TEXT_FIELD("mail_user", Details, mail_user),
    {"max_cpus", [](Job) -> LuaValue { return kNoValue; }},
    COUNT_FIELD("max_nodes", Asked, max_nodes, kNoValue, kMaxCount),
    {"mem_per_tres",
     [](Job job) {
       return HasMemory(job, pb::Memory::GPU) ? fmt::format("gres/gpu:{}", Asked(job).memory().megabytes())
                                              : LuaValue();
     },
     SetMemoryPer<pb::Memory::GPU>},
    {"min_cpus", LeastCpus, SetLeastCpus},
    {"min_mem_per_cpu", MemoryPer<pb::Memory::CPU>, SetMemoryPer<pb::Memory::CPU>},
    {"min_mem_per_node", MemoryPer<pb::Memory::NODE>, SetMemoryPer<pb::Memory::NODE>},
    COUNT_FIELD("min_nodes", Asked, min_nodes, kNoValue, kMaxCount),
    TEXT_FIELD("name", Request, name),
    {"nice", [](Job job) -> LuaValue { return Request(job).has_nice() ? kNiceOffset + Request(job).nice() : kNoValue; },
     SetNice},
    {"nodes", [](Job job) { return TextOrNil(job.record().allocation().node_list()); }},
    COUNT_FIELD("ntasks_per_core", Asked, tasks_per_core, kNoValue16, kMaxCount),
    COUNT_FIELD("ntasks_per_gpu,ntasks_per_tres", Asked, tasks_per_gpu, kNoValue16, kMaxCount),
    COUNT_FIELD("ntasks_per_node", Asked, tasks_per_node, kNoValue16, kMaxCount),
    COUNT_FIELD("ntasks_per_socket", Asked, tasks_per_socket, kNoValue16, kMaxCount),
    COUNT_FIELD("num_tasks", Asked, tasks, kNoValue, kMaxCount),
    {"oversubscribe,shared", Sharing, SetSharing},
    {"partition", [](Job job) { return TextOrNil(Join(Request(job).partitions())); }, SetPartitions},
    {"pn_min_cpus", LeastCpusPerNode, SetLeastCpusPerNode},
    {"pn_min_memory", EitherMemory, SetEitherMemory},
    COUNT_FIELD("pn_min_tmp_disk", Asked, tmp_disk_megabytes, kNoValue, kMaxMegabytes),
    TEXT_FIELD("prefer", Asked, prefer),
    COUNT_FIELD("priority", Request, priority, kNoValue, kMost32),
    TEXT_FIELD("qos", Request, qos),
    TEXT_FIELD("req_nodes", Asked, required_nodes),
    COUNT_FIELD("req_switch", Asked, most_switches, kNoValue, kMaxCount),
    COUNT_FIELD("requeue", Request, requeue, kNoValue16, 1),
    TEXT_FIELD("reservation,resv_name", Request, reservation),
    {"script", [](Job job) { return TextOrNil(job.submission().script()); },
     [](Edited job, Value value) -> Status {
       job.mutable_submission()->set_script(TextIn(value));
       return Ok{};
     }},
    {"site_factor",
     [](Job job) { return Request(job).has_site_factor() ? Whole(Request(job).site_factor()) : kNoValue; },
     SetSiteFactor},
    COUNT_FIELD("sockets_per_node", Asked, sockets_per_node, kNoValue16, kMaxCount),
    {"start_time", [](Job job) { return Whole(job.record().allocation().start_time()); }},
    TEXT_FIELD("std_err", Details, error),
    TEXT_FIELD("std_in", Details, input),
    TEXT_FIELD("std_out", Details, output),
    {"submit_line", [](Job job) { return TextOrNil(Details(job).submit_line()); }},
    {"submit_time", [](Job job) { return Whole(job.record().submit_time()); }},
    COUNT_FIELD("threads_per_core", Asked, threads_per_core, kNoValue16, kMaxCount),
    COUNT_FIELD("time_limit", Request, time_limit_minutes, kNoValue, kMost32),
    COUNT_FIELD("time_min", Request, time_min_minutes, kNoValue, kMost32),
    {"total_cpus", [](Job job) { return Whole(job.record().size().cpus()); }},
    {"total_nodes", [](Job job) { return Whole(job.record().size().nodes()); }},
    {"tres_alloc_str", [](Job job) { return TextOrNil(job.record().allocation().tres()); }},
    GPU_FIELD("tres_per_job", gpus),
    GPU_FIELD("tres_per_socket", gpus_per_socket),
    GPU_FIELD("tres_per_task", gpus_per_task),
    {"user_id", [](Job job) { return Whole(job.uid()); }},
    {"user_name", [](Job job) { return TextOrNil(job.user()); }},
    COUNT_FIELD("wait4switch", Asked, switch_wait_seconds, kNoValue, kMost32),
    TEXT_FIELD("wckey", Details, wckey),
    TEXT_FIELD("work_dir", Details, work_dir),
};

}  // namespace

const LuaField* FindLuaField(std::string_view name) {
  static const std::map<std::string_view, const LuaField*> by_name = [] {
    std::map<std::string_view, const LuaField*> index;
    for (const LuaField& field : kLuaFields) {
      for (const std::string_view each : Split(field.names, ',')) index[each] = &field;
    }
    return index;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace sluice
