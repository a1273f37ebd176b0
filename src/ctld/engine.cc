#include "ctld/engine.h"

#include <spdlog/spdlog.h>

#include "config/load.h"
#include "net/certificates.h"
#include "net/daemon.h"
#include "os/process.h"
#include "twin/twin.h"

namespace sluice {
namespace {

constexpr std::size_t kChangesInABatch = 1000;
constexpr int kSubmissionsInABatch = 16;  // Each may be megabytes.
// A pass may start a thousand jobs, and a request that came behind them all would wait for each to be stored and sent.
// So it pauses while the starts on their way outnumber the other changes by this many.
constexpr std::int64_t kMostStartsAhead = 48;
// The wall clock may be set while a timer runs.
constexpr Seconds kLongestSleep{60};
// After a commit has failed, what the core does unasked would most likely fail again at once.
constexpr Seconds kRestAfterFailure{2};

using WallClock = std::chrono::system_clock;
using std::chrono::milliseconds;

std::chrono::nanoseconds CpuOfThread() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return Seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

// Everything that is asked of the controller waits for as long as one of these lasts.
class Turn {
 public:
  explicit Turn(std::string_view purpose) : purpose_(purpose) {}
  Turn(const Turn&) = delete;
  ~Turn() {
    constexpr milliseconds kLongest{100};
    if (const auto took = Statistics::Begin() - began_; took > kLongest)
      spdlog::warn("the core was held for {} ms by {}", took / milliseconds{1}, purpose_);
  }

 private:
  const std::string_view purpose_;
  const Statistics::Began began_ = Statistics::Begin();
};

}  // namespace

Engine::Engine(Context& context, Hooks hooks)
    : statistics_(context.statistics),
      hooks_(std::move(hooks)),
      writer_(context.store_path, context.twin, &context.shortcuts),
      committer_(writer_, [this](const Error& cause) { loop_.Post([this, cause] { Reload(cause); }); }) {
  Open(context);
  loop_.RunOnThreads(1);
}

void Engine::Open(const Context& context) {
  pb::StoredState stored = writer_.Load();
  const std::vector<pb::Authority> known = RecordsOf<pb::Authority>(stored, pb::Record::AUTHORITY);
  authority_ = known.empty() ? MakeAuthority() : known.front();
  signer_.emplace(authority_.private_key());
  const int jobs = stored.jobs_size();
  cluster_ = std::make_unique<Cluster>(*context.config(), std::move(stored), Now());
  cluster_->BeginEpoch(authority_, context.twin != nullptr ? context.twin->lineage() : "");
  epoch_ = cluster_->epoch();
  revocations_ = cluster_->revocations();
  hooks_.configured(announced_ = cluster_->config(), cluster_->epoch());
  Journal first = cluster_->TakeJournal();
  writer_.Commit({&first.batch, 1});
  hooks_.deliver(first, cluster_->epoch())(Ok{});
  spdlog::info("epoch {} begins, with {} jobs in the queue", cluster_->epoch(), jobs);
  SettleSoon();
}

void Engine::Post(Event event) {
  loop_.Post([this, event = std::move(event)] { Handle(event); });
}

void Engine::PostFor(const Channel& replies, Event event) {
  rations_.Post(replies.user(), [this, event = std::move(event)] { Handle(event); });
}

void Engine::Handle(const Event& event) {
  const Turn turn("a request or report");
  if (Effect effect = event(*cluster_, Now())) effects_.push_back(std::move(effect));
  const Journal& journal = cluster_->journal();
  if (journal.changes() >= kChangesInABatch || journal.batch.submissions_size() >= kSubmissionsInABatch) Flush();
  SettleSoon();
}

// Behind the events that are already waiting, so that they share one pass of the scheduler and one batch.
void Engine::SettleSoon() {
  if (!std::exchange(settling_, true)) loop_.Post([this] { Settle(); });
}

// A pass over a great many nodes and jobs costs much the same whether one job has ended or hundreds. So after a long
// one the scheduler rests, and the next serves all that has happened meanwhile.
void Engine::CatchUp() {
  constexpr milliseconds kLongPass{5};
  constexpr milliseconds kLongestRest{400};
  constexpr int kRestsForAPass = 8;
  rests_until_ = std::min(rests_until_, WallClock::now() + kRestAfterFailure);  // The clock may have been set back.
  if (WallClock::now() < rests_until_ || starts_ahead_ > kMostStartsAhead) return;
  const Time now = Now();
  const Statistics::Began began = Statistics::Begin();
  const auto progress = [&scheduler = cluster_->scheduler()] {
    return scheduler.tries() + scheduler.priorities_edition();
  };
  const std::uint64_t progress_before = progress();
  const std::chrono::nanoseconds before = CpuOfThread();
  cluster_->Advance(now);
  worked_ += CpuOfThread() - before;
  if (!cluster_->is_behind(now)) {
    if (worked_ > kLongPass)
      rests_until_ = WallClock::now() + std::min<std::chrono::nanoseconds>(kRestsForAPass * worked_, kLongestRest);
    worked_ = {};
  }
  if (progress() > progress_before) statistics_.AddScheduling(began);
}

void Engine::Settle() {
  const Turn turn("the scheduler");
  settling_ = false;
  CatchUp();
  Flush();
  if (starts_ahead_ > kMostStartsAhead) return;  // The end of their commit brings it back.
  const std::optional<Time> next = cluster_->NextAdvance();
  if (!next) return timer_.Cancel();
  const WallClock::time_point wake =
      std::max<WallClock::time_point>(std::min(*next, Now() + kLongestSleep), rests_until_);
  wake <= WallClock::now() ? SettleSoon() : timer_.After(wake - WallClock::now(), [this] { SettleSoon(); });
}

Engine::Effect Engine::CountStartsAhead(const Journal& journal) {
  const auto starts = static_cast<std::int64_t>(journal.counts.started);
  const std::int64_t excess = starts - (journal.batch.jobs_size() - starts);
  starts_ahead_ += excess;
  return [this, excess](const Status&) {
    const std::int64_t before = starts_ahead_.fetch_sub(excess);
    if (before > kMostStartsAhead && before - excess <= kMostStartsAhead) loop_.Post([this] { SettleSoon(); });
  };
}

void Engine::Flush() {
  if (announced_ != cluster_->config())
    effects_.push_back(hooks_.configured(announced_ = cluster_->config(), cluster_->epoch()));
  Journal journal = cluster_->TakeJournal();
  if (!journal.expelled.empty()) revocations_ = cluster_->revocations();
  if (journal.has_orders() || journal.changes() > 0) effects_.push_back(hooks_.deliver(journal, cluster_->epoch()));
  if (journal.changes() > 0) {
    effects_.emplace_back([this, counts = journal.counts, began = Statistics::Begin()](const Status& stored) {
      statistics_.AddCommit(began);
      if (stored) statistics_.Add(counts);
    });
    effects_.push_back(CountStartsAhead(journal));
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
  revocations_ = cluster_->revocations();
  hooks_.reloaded();
  rests_until_ = WallClock::now() + kRestAfterFailure;
  SettleSoon();
}

}  // namespace sluice
