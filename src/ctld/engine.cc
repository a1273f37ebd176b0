#include "ctld/engine.h"

#include <spdlog/spdlog.h>

#include "config/load.h"
#include "net/certificates.h"
#include "net/daemon.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::size_t kChangesInABatch = 1000;
constexpr int kSubmissionsInABatch = 16;  // Each may be megabytes.
// The wall clock may be set while a timer runs.
constexpr Seconds kLongestSleep{60};

}  // namespace

Engine::Engine(const Config& config, const std::string& store_path, Statistics& statistics, Hooks hooks)
    : statistics_(statistics),
      hooks_(std::move(hooks)),
      writer_(store_path),
      committer_(writer_, [this](const Error& cause) { loop_.Post([this, cause] { Reload(cause); }); }) {
  pb::StoredState stored = writer_.Load();
  const std::vector<pb::Authority> known = RecordsOf<pb::Authority>(stored, pb::Record::AUTHORITY);
  authority_ = known.empty() ? MakeAuthority() : known.front();
  signer_.emplace(authority_.private_key());
  const int jobs = stored.jobs_size();
  cluster_ = std::make_unique<Cluster>(config, std::move(stored), Now());
  cluster_->BeginEpoch(authority_);
  hooks_.configured(announced_ = cluster_->config(), cluster_->epoch());
  Journal first = cluster_->TakeJournal();
  writer_.Commit({&first.batch, 1});
  hooks_.deliver(first, cluster_->epoch())(Ok{});
  spdlog::info("epoch {} begins, with {} jobs in the queue", cluster_->epoch(), jobs);
  SettleSoon();
  loop_.RunOnThreads(1);
}

void Engine::Post(Event event) {
  loop_.Post([this, event = std::move(event)] {
    if (Effect effect = event(*cluster_, Now())) effects_.push_back(std::move(effect));
    const Journal& journal = cluster_->journal();
    if (journal.changes() >= kChangesInABatch || journal.batch.submissions_size() >= kSubmissionsInABatch) Flush();
    SettleSoon();
  });
}

// Behind the events that are already waiting, so that they share one pass of the scheduler and one batch.
void Engine::SettleSoon() {
  if (!std::exchange(settling_, true)) loop_.Post([this] { Settle(); });
}

void Engine::Settle() {
  settling_ = false;
  const Time now = Now();
  if (now >= resume_at_) {
    const Statistics::Began began = Statistics::Begin();
    const std::uint64_t tries = cluster_->scheduler().tries();
    cluster_->Advance(now);
    if (cluster_->scheduler().tries() > tries) statistics_.AddScheduling(began);
  }
  Flush();
  const std::optional<Time> next = cluster_->NextAdvance();
  if (!next) return timer_.Cancel();
  const Time wake = std::min(std::max(*next, resume_at_), now + kLongestSleep);
  if (wake <= now) return SettleSoon();
  timer_.After(wake - std::chrono::system_clock::now(), [this] { SettleSoon(); });
}

void Engine::Flush() {
  if (announced_ != cluster_->config())
    effects_.push_back(hooks_.configured(announced_ = cluster_->config(), cluster_->epoch()));
  Journal journal = cluster_->TakeJournal();
  if (journal.has_orders() || journal.changes() > 0) effects_.push_back(hooks_.deliver(journal, cluster_->epoch()));
  if (journal.changes() > 0) {
    effects_.emplace_back([this, counts = journal.counts, began = Statistics::Begin()](const Status& stored) {
      statistics_.AddCommit(began);
      if (stored) statistics_.Add(counts);
    });
  }
  if (effects_.empty()) return;
  committer_.Add(std::move(journal.batch), [effects = std::exchange(effects_, {})](const Status& stored) {
    for (const Effect& effect : effects) effect(stored);
  });
}

// The core is ahead of the store by changes that will never be written, so it is thrown away.
void Engine::Reload(const Error& cause) {
  spdlog::error("a commit failed, and its requests are refused: {}", cause.message);
  Flush();
  try {
    const Result<Config> from_files = ParseConfig(announced_->files, {});  // They have been read before.
    cluster_ = std::make_unique<Cluster>(*from_files, committer_.Recover(), Now());
  } catch (const StoreError& failure) {
    Die({fmt::format("the store cannot be read: {}", failure.what())});
  }
  hooks_.reloaded();
  resume_at_ = Now() + Seconds{2};  // What the core does unasked would most likely fail again at once.
  SettleSoon();
}

}  // namespace sluice
