// libFuzzer targets for the parsers that users and nodes can reach. FUZZ_TARGET names one; scripts/fuzz runs them all.
#include <cstdlib>
#include <map>

#include "cli/listing/job_fields.h"
#include "cli/steps/multi_prog.h"
#include "cli/submit/directives.h"
#include "cli/submit/script_text.h"
#include "config/load.h"
#include "core/jobs/job_command.h"
#include "fuzz/pair_mutator.h"
#include "model/constraint.h"
#include "model/dependency.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/sizes.h"
#include "model/text.h"
#include "os/files.h"
#include "os/process.h"
#include "sim/sim_cluster.h"
#include "stepd/shepherd/pmi_wire.h"

namespace sluice {
namespace {

// A zero byte parts the files.
Result<Config> ConfigFrom(std::string_view text) {
  std::map<std::string, std::string> files;
  for (const char* name : {"slurm.conf", "gres.conf", "topology.conf", "cgroup.conf", "job_container.conf"}) {
    const auto [file, rest] = Cut(text, '\0');
    files[name] = file;
    text = rest.value_or("");
  }
  return LoadConfig("slurm.conf", [&](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  });
}

void FuzzDirectives(const std::string& text) {
  JobOptions options;
  if (const Result<std::string> script = TidyScript(text)) std::ignore = ApplyDirectives(*script, "job.sh", options);
}

void FuzzConfiguration(const std::string& text) { std::ignore = ConfigFrom(text); }

void FuzzHostList(const std::string& text) {
  const Result<std::vector<std::string>> names = ExpandHostList(text);
  if (!names || !std::ranges::all_of(*names, IsNodeName)) return;
  const Result<std::vector<std::string>> again = ExpandHostList(FoldHostList(*names));
  if (!again || *again != *names) std::abort();
}

void FuzzConstraint(const std::string& text) {
  if (const Result<Constraint> constraint = ParseConstraint(text))
    std::ignore = constraint->every_node.Passes(constraint->features);
}

void FuzzFormats(const std::string& text) {
  static const std::vector<const FieldSpec*> kSpecs = FieldSpecsOf(JobFields());
  std::ignore = Layout::FromLetters(kSpecs, text);
  std::ignore = Layout::FromNames(kSpecs, text);
  std::ignore = ParseSortKeys(kSpecs, text);
  std::ignore = ExpandFilePattern(text, pb::Job());
}

void FuzzValues(const std::string& text) {
  std::ignore = ParseArraySpec(text);
  std::ignore = ParseDependency(text);
  std::ignore = ParseGresList(text);
  std::ignore = ParseMegabytes(text);
  std::ignore = ParseMultiProg(text, "programs");
  std::ignore = ParseTime(text, FromUnix(1'800'000'000));
  std::ignore = ParseTimeLimit(text);
  std::ignore = JobPick::Parse(text);
}

void FuzzPmi(const std::string& text) {
  for (const int version : {1, 2}) {
    std::string bytes = text;
    for (Result<std::optional<PmiRequest>> request; (request = TakePmiRequest(bytes, version)) && *request;)
      std::ignore = FormatPmiReply({(*request)->begin(), (*request)->end()}, version);
  }
}

// A request from the socket goes to the real core, which has one job running and one waiting.
void FuzzRequest(const std::string& bytes) {
  static const Config kSite = *ConfigFrom(
      "SelectType=select/cons_tres\nGresTypes=gpu\nLicenses=lic:2\nNodeName=n[1-3] CPUs=4 RealMemory=1000 Gres=gpu:2 "
      "Features=a\nPartitionName=p Nodes=ALL Default=YES");
  const Caller root{.user = "root", .superuser = true};
  pb::Request request;
  if (!request.ParseFromString(bytes)) return;
  SimCluster site(kSite);
  pb::JobRequest wide;
  wide.mutable_resources()->set_tasks(8);
  for (int job = 0; job < 2; ++job) std::ignore = site.Submit(root, wide);
  if (request.has_submit()) std::ignore = site.Submit(request.submit(), root);
  if (request.has_control_jobs()) {
    for (const char* job : {"1", "2"}) std::ignore = site.Control(root, job, request.control_jobs());
  }
  site.Do([&](Cluster& cluster, Time now) {
    if (request.has_create_step()) std::ignore = cluster.CreateStep(root, request.create_step(), now);
    if (request.has_control_step()) std::ignore = cluster.ControlStep(root, request.control_step());
    if (request.has_amend_nodes()) std::ignore = cluster.UpdateNodes(root, request.amend_nodes(), now);
    if (request.has_change_accounts()) std::ignore = cluster.ChangeAccounts(root, request.change_accounts(), now);
    if (request.has_change_reservation())
      std::ignore = cluster.ChangeReservation(root, request.change_reservation(), now);
    if (request.has_relinquish()) std::ignore = cluster.Relinquish(root, request.relinquish(), now);
    if (request.has_diagnose()) std::ignore = cluster.Diagnose(root, JobId{request.diagnose()}, now);
    if (pb::NodeMessage report; report.ParseFromString(request.revoke())) cluster.NodeReported(NodeId{0}, report, now);
    return Ok{};
  });
  site.Advance(Seconds{100});
}

}  // namespace
}  // namespace sluice

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sluice;
  static const auto kTarget = std::map<std::string, void (*)(const std::string&)>{
      {"configuration", FuzzConfiguration},
      {"constraint", FuzzConstraint},
      {"directives", FuzzDirectives},
      {"formats", FuzzFormats},
      {"hostlist", FuzzHostList},
      {"pmi", FuzzPmi},
      {"request", FuzzRequest},
      {"values", FuzzValues}}.at(GetVariable("FUZZ_TARGET").value_or(""));
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

// FUZZ_PAIRS names a file of words, one to a line, for a target that reads Key=Value pairs.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  using namespace sluice;
  static const std::optional<std::string> kWords = GetVariable("FUZZ_PAIRS");
  if (!kWords || seed % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  static PairMutator mutator(SplitList(ReplaceAll(*ReadFile(*kWords, kMiB), "\n", ",")));
  return mutator.Mutate({reinterpret_cast<const char*>(data), size}, seed).copy(reinterpret_cast<char*>(data), room);
}
