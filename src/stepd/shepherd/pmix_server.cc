// A PMIx server. libpmix brings threads and is slow to load, so it is loaded here, after the fork, and only when
// needed.
#include <dlfcn.h>
#include <fmt/format.h>
#include <pmix.h>
#include <pmix_server.h>
#include <sys/eventfd.h>

#include <deque>
#include <filesystem>
#include <mutex>

#include "model/step.h"
#include "model/text.h"
#include "stepd/shepherd/mpi.h"

namespace sluice {
namespace {

void* library = nullptr;
#define LIBRARY(function) (reinterpret_cast<decltype(&(function))>(dlsym(library, #function)))

Status Check(pmix_status_t status, std::string_view what) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return Ok{};
  return Error{fmt::format("PMIx cannot {}: {}", what, LIBRARY(PMIx_Error_string)(status))};
}

// The values are copied, and last as long as the process.
class InfoList {
 public:
  InfoList& Add(const char* key, const void* value, pmix_data_type_t type) {
    LIBRARY(PMIx_Info_load)(&items_.emplace_back(), key, value, type);
    return *this;
  }
  InfoList& Number(const char* key, std::uint32_t value, pmix_data_type_t type = PMIX_UINT32) {
    return Add(key, &value, type);
  }
  InfoList& Small(const char* key, std::uint16_t value) { return Add(key, &value, PMIX_UINT16); }
  InfoList& Text(const char* key, const std::string& value) { return Add(key, value.c_str(), PMIX_STRING); }
  InfoList& Nested(const char* key, InfoList& list) {
    const pmix_data_array_t array{PMIX_INFO, list.size(), list.data()};
    return Add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return items_.data(); }
  std::size_t size() const { return items_.size(); }

 private:
  std::vector<pmix_info_t> items_;
};

struct Callback {
  void Answer(pmix_status_t status, std::string data) const {
    auto* kept = new std::string(std::move(data));
    function(
        status, kept->data(), kept->size(), argument, [](void* text) { delete static_cast<std::string*>(text); }, kept);
  }

  pmix_modex_cbfunc_t function;
  void* argument;
};

// The library calls back on its own thread, with no argument of ours, so there is one server and it has a mailbox.
class PmixServer : public Mpi {
 public:
  PmixServer(const StepPart& part, Uplink& uplink) : Mpi(part, uplink) { server = this; }

  ~PmixServer() override {
    if (started_) LIBRARY(PMIx_server_finalize)();
    std::error_code ignored;
    std::filesystem::remove_all(part_.scratch, ignored);
  }

  Status Start() {
    library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);  // Its plugins look for it among the global symbols.
    if (library == nullptr) return Error{fmt::format("--mpi=pmix needs libpmix on the node: {}", dlerror())};
    for (const auto& [name, value] : UnpackEnvironment(part_.launch().environment())) {
      if (name.starts_with("PMIX_MCA_")) setenv(name.c_str(), value.c_str(), 1);
    }
    static pmix_server_module_t module{};
    module.abort = OnAbort;
    module.fence_nb = OnFence;
    module.direct_modex = OnQuestion;
    InfoList settings;
    settings.Text(PMIX_SERVER_TMPDIR, part_.scratch)
        .Text(PMIX_SYSTEM_TMPDIR, part_.scratch)
        .Text(PMIX_HOSTNAME, part_.held().share().node());
    TRY(Check(LIBRARY(PMIx_server_init)(&module, settings.data(), settings.size()), "start"));
    started_ = true;
    InfoList job = TRY(DescribeStep());
    return Check(LIBRARY(PMIx_server_register_nspace)(ProcessOf(0).nspace, part_.held().ranks_size(), job.data(),
                                                      job.size(), nullptr, nullptr),
                 "register the step");
  }

  Status Admit(TaskSetup& task) override {
    const pmix_proc_t process = ProcessOf(task.rank);
    TRY(Check(LIBRARY(PMIx_server_register_client)(&process, getuid(), getgid(), nullptr, nullptr, nullptr),
              "register a task"));
    // Null would be mistaken for this process's own environment, which is empty.
    auto** entries = static_cast<char**>(calloc(1, sizeof(char*)));
    TRY(Check(LIBRARY(PMIx_server_setup_fork)(&process, &entries), "prepare a task"));
    for (char** entry = entries; entry != nullptr && *entry != nullptr; ++entry) {
      if (const auto [name, value] = Cut(*entry, '='); value) task.variables.emplace(name, *value);
    }
    return Ok{};
  }

  void Prepare(Poller& poller) override {
    poller.Watch(bell_.get(), POLLIN, [this] {
      eventfd_t rings = 0;
      eventfd_read(bell_.get(), &rings);
      std::unique_lock lock(mutex_);
      const std::vector<std::function<void()>> tasks = std::exchange(mailbox_, {});
      lock.unlock();
      for (const auto& task : tasks) task();
    });
  }

 private:
  pmix_proc_t ProcessOf(std::uint32_t rank) const {
    pmix_proc_t process{.nspace = {}, .rank = rank};
    name_.copy(process.nspace, PMIX_MAX_NSLEN);
    return process;
  }

  Result<InfoList> DescribeStep() const {
    const pb::Step& step = part_.step();
    InfoList job;
    job.Text(PMIX_JOBID, name_).Text(PMIX_TMPDIR, part_.scratch).Text(PMIX_NSDIR, part_.scratch);
    job.Number(PMIX_UNIV_SIZE, step.tasks()).Number(PMIX_JOB_SIZE, step.tasks()).Number(PMIX_MAX_PROCS, step.tasks());
    job.Number(PMIX_JOB_NUM_APPS, 1).Number(PMIX_NUM_NODES, static_cast<std::uint32_t>(step.shares_size()));

    std::vector<std::string> names;
    std::vector<std::string> ranks;
    for (const pb::StepShare& held : step.shares()) {
      names.push_back(held.share().node());
      ranks.push_back(Join(held.ranks()));
    }
    if (std::set(names.begin(), names.end()).size() < names.size())
      return Error{"--mpi=pmix cannot join components that share a node; give each --exclusive"};
    char* map = nullptr;
    TRY(Check(LIBRARY(PMIx_generate_regex)(Join(names).c_str(), &map), "map the nodes"));
    job.Add(PMIX_NODE_MAP, map, PMIX_REGEX);
    TRY(Check(LIBRARY(PMIx_generate_ppn)(Join(ranks, ";").c_str(), &map), "map the ranks"));
    job.Add(PMIX_PROC_MAP, map, PMIX_REGEX);

    for (int node = 0; node < step.shares_size(); ++node) {
      for (std::uint16_t local = 0; const std::uint32_t rank : step.shares(node).ranks()) {
        InfoList process;
        process.Number(PMIX_RANK, rank, PMIX_PROC_RANK)
            .Number(PMIX_GLOBAL_RANK, rank, PMIX_PROC_RANK)
            .Number(PMIX_APP_RANK, rank, PMIX_PROC_RANK);
        process.Number(PMIX_APPNUM, 0).Small(PMIX_LOCAL_RANK, local).Small(PMIX_NODE_RANK, local);
        process.Number(PMIX_NODEID, static_cast<std::uint32_t>(node))
            .Text(PMIX_HOSTNAME, step.shares(node).share().node());
        job.Nested(PMIX_PROC_DATA, process);
        ++local;
      }
    }
    return job;
  }

  static pmix_status_t Post(std::function<void()> task) {
    const std::lock_guard lock(server->mutex_);
    server->mailbox_.push_back(std::move(task));
    eventfd_write(server->bell_.get(), 1);
    return PMIX_SUCCESS;
  }

  static pmix_status_t OnAbort(const pmix_proc_t* /*process*/, void* /*object*/, int status, const char* /*message*/,
                               pmix_proc_t* /*targets*/, std::size_t /*count*/, pmix_op_cbfunc_t done, void* argument) {
    return Post([=] {
      server->Abort(status);
      if (done != nullptr) done(PMIX_SUCCESS, argument);
    });
  }

  // A fence is named by the ranks that take part, so that every node names it alike.
  static pmix_status_t OnFence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t* /*info*/,
                               std::size_t /*info_count*/, char* data, std::size_t size, pmix_modex_cbfunc_t function,
                               void* argument) {
    std::set<std::uint32_t> ranks;
    std::set<std::uint32_t> nodes;
    bool everyone = count == 0;
    for (const pmix_proc_t& process : std::span(processes, count)) {
      everyone |= process.rank >= server->nodes_.size();
      if (!everyone && ranks.insert(process.rank).second) nodes.insert(server->nodes_[process.rank]);
    }
    const auto taking_part =
        static_cast<std::uint32_t>(everyone ? server->part_.step().shares().size() : std::ssize(nodes));
    return Post([=, name = everyone ? "all" : Join(ranks), blob = std::string(std::string_view(data, size))] {
      server->fences_[name].push_back({function, argument});
      server->uplink_.SendFence(name, taking_part, blob);
    });
  }

  void FenceIsComplete(const std::string& name, std::string data) override {
    const auto found = fences_.find(name);
    if (found == fences_.end() || found->second.empty()) return;
    found->second.front().Answer(PMIX_SUCCESS, std::move(data));
    found->second.pop_front();
  }

  // A rank asks for another's data without a fence having collected it.
  static pmix_status_t OnQuestion(const pmix_proc_t* process, const pmix_info_t* /*info*/, std::size_t /*count*/,
                                  pmix_modex_cbfunc_t function, void* argument) {
    if (process->nspace != server->name_ || process->rank >= server->nodes_.size()) return PMIX_ERR_NOT_FOUND;
    return Post([=, rank = process->rank] {
      pb::Letter letter;
      letter.set_to(server->nodes_[rank]);
      letter.set_number(static_cast<std::uint32_t>(server->questions_.size()));
      letter.set_about(rank);
      server->questions_.push_back({function, argument});
      server->SendLetter(std::move(letter));
    });
  }

  void ReadLetter(const pb::Letter& letter) override {
    if (!letter.has_about())
      return questions_.at(letter.number())
          .Answer(letter.data().empty() ? PMIX_ERR_NOT_FOUND : PMIX_SUCCESS, letter.data());
    auto* answer = new pb::Letter;
    answer->set_to(letter.from());
    answer->set_number(letter.number());
    const pmix_dmodex_response_fn_t send = [](pmix_status_t status, char* data, std::size_t size, void* argument) {
      const std::unique_ptr<pb::Letter> owned(static_cast<pb::Letter*>(argument));
      if (status == PMIX_SUCCESS) owned->set_data(data, size);
      Post([copy = *owned] { server->SendLetter(copy); });
    };
    const pmix_proc_t process = ProcessOf(letter.about());
    if (const pmix_status_t status = LIBRARY(PMIx_server_dmodex_request)(&process, send, answer);
        status != PMIX_SUCCESS)
      send(status, nullptr, 0, answer);
  }

  void SendLetter(pb::Letter letter) {
    letter.set_from(part_.link.node());
    pb::FromStep message;
    *message.mutable_letter() = std::move(letter);
    uplink_.Send(std::move(message));
  }

  static inline PmixServer* server = nullptr;

  const std::string name_ = "sluice." + WorldName(part_.step());
  const std::vector<std::uint32_t> nodes_ = NodesOfRanks(part_.step());
  bool started_ = false;
  std::map<std::string, std::deque<Callback>> fences_;
  std::vector<Callback> questions_;

  const Fd bell_{eventfd(0, EFD_CLOEXEC)};
  std::mutex mutex_;
  std::vector<std::function<void()>> mailbox_;
};

}  // namespace

Result<std::unique_ptr<Mpi>> StartPmixServer(const StepPart& part, Uplink& uplink) {
  auto server = std::make_unique<PmixServer>(part, uplink);
  TRY(server->Start());
  return std::unique_ptr<Mpi>(std::move(server));
}

}  // namespace sluice
