#include "ctld/requests.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "config/load.h"
#include "ctld/account_listing.h"
#include "ctld/backup_stream.h"
#include "ctld/callers.h"
#include "ctld/cluster_listing.h"
#include "ctld/import_lookup.h"
#include "ctld/job_control.h"
#include "ctld/job_listing.h"
#include "ctld/leadership.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::size_t kSecretBytes = 24;

// A reply of the kind that `slot` makes room for.
template <class Message>
pb::Reply ReplyOf(Message* (pb::Reply::*slot)(), std::type_identity_t<Message> message) {
  pb::Reply reply;
  *(reply.*slot)() = std::move(message);
  return reply;
}

OrRefusal<pb::Reply> Done(const OrRefusal<>& outcome) {
  TRY(outcome);
  return ReplyOf(&pb::Reply::mutable_done, {});
}

}  // namespace

void Requests::Decide(const ChannelPtr& replies, Decision decide) {
  engine_.PostFor(*replies, [replies, decide = std::move(decide)](Cluster& cluster, Time now) {
    return [replies, decided = decide(cluster, now)](const Status& stored) {
      if (!stored) return Answer(replies, ReplyWith(NotStored(stored.error())));
      Answer(replies, decided ? *decided : ReplyWith(decided.error()));
    };
  });
}

template <class Take, class Use>
void Requests::Inspect(const ChannelPtr& replies, Take take, Use use) {
  engine_.PostFor(*replies, [=, this](Cluster& cluster, Time now) {
    return [=, this, taken = take(cluster, now)](const Status& stored) mutable {
      if (!stored)
        return Answer(replies, ReplyWith(Refuse(Refusal::OUT_OF_REACH, "the controller is reloading its store")));
      context_.Work(replies, [use, taken = std::move(taken)]() mutable { use(std::move(taken)); });
    };
  });
}

OrRefusal<> Requests::Carry(Arrival& arrival) {
  const Caller& caller = arrival.caller;
  pb::Request& request = arrival.request;
  const ChannelPtr& replies = arrival.replies;
  const std::shared_ptr<const Config> config = context_.config();
  const auto change_partition = [&](pb::Amendment::Kind kind, const pb::Amendment& amendment) {
    Revise(replies, [=](Cluster& cluster, Time now) { return cluster.ChangePartition(caller, kind, amendment, now); });
  };
  switch (request.kind_case()) {
    case pb::Request::kPing:
      Answer(replies, ReplyOf(&pb::Reply::mutable_pong, Ping(context_)));
      break;
    case pb::Request::kTakeOver:
      AsAdmin(caller, replies, [=, this] {
        const OrRefusal<pb::Reply> reply = Done(HandOver(context_, request.take_over()));
        Answer(replies, reply ? *reply : ReplyWith(reply.error()));
      });
      break;
    case pb::Request::kFollowJobs:
      return feed_.Add(caller.sight, request.follow_jobs(), replies);
    case pb::Request::kSubmit:
      Submit(caller, arrival.credentials, std::move(*request.mutable_submit()), replies);
      break;
    case pb::Request::kListJobs:
      Inspect(
          replies,
          [this, owners = OwnersIn(context_, request.list_jobs().filter())](Cluster& cluster, Time now) {
            // So that no reason is from before the scheduler has seen the latest events. One more slice of a long pass
            // would not bring that about.
            if (!cluster.scheduler().was_cut_short()) engine_.CatchUp();
            return cluster.ViewQueue(now, owners);
          },
          [=, this](QueueView view) { ListJobs(context_, caller, request.list_jobs(), std::move(view), replies); });
      break;
    case pb::Request::kControlJobs:
      return ControlJobs(context_, engine_, screening_, caller, request.control_jobs(), replies);
    case pb::Request::kWatch:
      return Watch(caller, request.watch(), arrival.relay.has_value(), replies);
    case pb::Request::kRelinquish:
      Decide(replies,
             [=](Cluster& cluster, Time now) { return Done(cluster.Relinquish(caller, request.relinquish(), now)); });
      break;
    case pb::Request::kCreateStep:
      if (request.ByteSizeLong() > kMaxDetailsBytes)
        return Refuse(Refusal::TOO_LARGE, "the step's node lists are past the limit");
      gate_.Create(caller, request.create_step(), replies);
      break;
    case pb::Request::kControlStep:
      Decide(replies,
             [=](Cluster& cluster, Time) { return Done(cluster.ControlStep(caller, request.control_step())); });
      break;
    case pb::Request::kReachStep:
      gate_.Reach(caller, request.reach_step(), replies);
      break;
    case pb::Request::kOpenLink:
      return Refuse(Refusal::NOT_SUPPORTED, "only a node daemon carries a step's traffic");
    case pb::Request::kGetScript:
      return GetScript(caller, JobId{request.get_script()}, replies);
    case pb::Request::kListCluster:
      cluster_lister_.Ask(caller, replies);
      break;
    case pb::Request::kUpdateNodes:
    case pb::Request::kAmendNodes:
      Decide(replies, [=](Cluster& cluster, Time now) {
        const pb::UpdateNodes& update = request.has_amend_nodes() ? request.amend_nodes() : request.update_nodes();
        return Done(cluster.UpdateNodes(caller, update, now));
      });
      break;
    case pb::Request::kCreateNodes:
      Revise(replies,
             [=](Cluster& cluster, Time now) { return cluster.CreateNodes(caller, request.create_nodes(), now); });
      break;
    case pb::Request::kDeleteNodes:
      Revise(replies,
             [=](Cluster& cluster, Time now) { return cluster.DeleteNodes(caller, request.delete_nodes(), now); });
      break;
    case pb::Request::kReconfigure:
      AsAdmin(caller, replies, [=, this] { Reconfigure(caller, replies); });
      break;
    case pb::Request::kListStatistics:
      ListStatistics(caller.sight, replies);
      break;
    case pb::Request::kResetStatistics:
      AsAdmin(caller, replies, [=, this] {
        context_.statistics.Reset();
        Answer(replies, ReplyOf(&pb::Reply::mutable_done, {}));
      });
      break;
    case pb::Request::kListSettings:
      Answer(replies, ReplyOf(&pb::Reply::mutable_settings, ListSettings(*config)));
      break;
    case pb::Request::kCreatePartition:
      change_partition(pb::Amendment::CREATE, request.create_partition());
      break;
    case pb::Request::kUpdatePartition:
      change_partition(pb::Amendment::UPDATE, request.update_partition());
      break;
    case pb::Request::kDeletePartition: {
      pb::Amendment named;
      named.set_name(request.delete_partition());
      change_partition(pb::Amendment::DELETE, named);
      break;
    }
    case pb::Request::kChangeReservation:
      TRY(LookUpPeople(*request.mutable_change_reservation()));
      Decide(replies, [=](Cluster& cluster, Time now) -> OrRefusal<pb::Reply> {
        return ReplyOf(&pb::Reply::mutable_reservation,
                       TRY(cluster.ChangeReservation(caller, request.change_reservation(), now)));
      });
      break;
    case pb::Request::kDiagnose:
      Decide(replies, [=](Cluster& cluster, Time now) -> OrRefusal<pb::Reply> {
        pb::Diagnosis diagnosis = TRY(cluster.Diagnose(caller, JobId{request.diagnose()}, now));
        caller.sight.Trim(diagnosis);
        return ReplyOf(&pb::Reply::mutable_diagnosis, std::move(diagnosis));
      });
      break;
    case pb::Request::kAddAccounts:
      Decide(replies, [=](Cluster& cluster, Time now) -> OrRefusal<pb::Reply> {
        return ListAccounts(*config, {}, TRY(cluster.AddAccounts(caller, request.add_accounts(), now)));
      });
      break;
    case pb::Request::kChangeAccounts:
      Decide(replies, [=](Cluster& cluster, Time now) {
        return Done(cluster.ChangeAccounts(caller, request.change_accounts(), now));
      });
      break;
    case pb::Request::kListAccounts:
      Answer(replies, ListAccounts(*config, caller.sight, context_.reader().ReadDirectory()));
      break;
    case pb::Request::kListBalances:
      Inspect(
          replies, [](Cluster& cluster, Time now) { return cluster.ledger().Balances(now); },
          [=, this](pb::DirectoryListing balances) {
            Answer(replies,
                   ListAccounts(*config, caller.sight, context_.reader().ReadDirectory(), std::move(balances)));
          });
      break;
    case pb::Request::kReportUsage:
      context_.Report(replies, [=, this] { return ReportUsage(context_, caller.sight, request.report_usage()); });
      break;
    case pb::Request::kReportDays:
      context_.Report(replies, [=, this] { return ReportDays(context_, caller.sight, request.report_days()); });
      break;
    case pb::Request::kListTransactions:
      SendLog(context_, caller.sight, &HistoryReader::ReadTransactions, request.list_transactions(), replies);
      break;
    case pb::Request::kListEvents:
      SendLog(context_, caller.sight, &HistoryReader::ReadEvents, request.list_events(), replies);
      break;
    case pb::Request::kCreateToken:
      CreateToken(caller, request.create_token(), replies);
      break;
    case pb::Request::kRevoke:
      Decide(replies, [=](Cluster& cluster, Time) { return Done(cluster.RevokeNodes(caller, request.revoke())); });
      break;
    case pb::Request::kCreateWebToken:
      Answer(replies, ReplyOf(&pb::Reply::mutable_web_token,
                              TRY(MakeWebToken(context_, engine_.authority(), caller, request.create_web_token()))));
      break;
    case pb::Request::kImportFromSlurm:
      return Import(caller, std::move(*request.mutable_import_from_slurm()), replies);
    case pb::Request::kBackUp:
      if (!caller.superuser)
        return Refuse(Refusal::ACCESS_DENIED, "only root or SlurmUser may, since it holds the cluster's key");
      SendBackup(context_, replies);
      break;
    case pb::Request::KIND_NOT_SET:
      return Refuse(Refusal::NOT_SUPPORTED, "the controller is older than this command");
  }
  return Ok{};
}

OrRefusal<> Requests::AsOwner(const Caller& caller, JobId id, Refusal::Code otherwise, const ChannelPtr& replies,
                              const Task& then) {
  const std::optional<pb::Job> job = context_.reader().FindJob(id);
  if (!job) return Refuse(Refusal::INVALID_JOB);
  // A node that cannot vouch for the caller might name anyone.
  if (job->uid() == caller.uid && !caller.compute_node) {
    then();
    return Ok{};
  }
  Inspect(
      replies, [=, owner = job->uid()](Cluster& cluster, Time) { return cluster.CheckOwner(caller, owner, otherwise); },
      [=](const OrRefusal<>& allowed) { allowed ? then() : Answer(replies, ReplyWith(allowed.error())); });
  return Ok{};
}

OrRefusal<> Requests::GetScript(const Caller& caller, JobId id, const ChannelPtr& replies) {
  return AsOwner(caller, id, Refusal::INVALID_USER, replies, [=, this] {
    StoreReader& reader = context_.reader();
    const std::optional<pb::Job> job = reader.FindJob(id);
    Answer(replies, job && !EndedInSlurm(*job) ? ReplyOf(&pb::Reply::mutable_script, reader.SubmissionOf(*job).script())
                                               : ReplyWith(Refuse(Refusal::INVALID_JOB)));
  });
}

OrRefusal<> Requests::Watch(const Caller& caller, const pb::Watch& watch, bool relayed, const ChannelPtr& replies) {
  const Subject subject{JobId{watch.job()}, watch.has_step() ? std::optional(watch.step()) : std::nullopt};
  const Task add = [=, this, attends = watch.attend()] { watchers_.Add(subject, attends, relayed, replies); };
  if (caller.sight.Hides(Topic::kJobs)) {
    if (const std::optional<pb::Job> job = context_.reader().FindJob(subject.first); !job || !caller.sight.Sees(*job))
      return Refuse(Refusal::INVALID_JOB);
  }
  if (watch.attend()) return AsOwner(caller, subject.first, Refusal::ACCESS_DENIED, replies, add);
  add();
  return Ok{};
}

void Requests::Revise(const ChannelPtr& replies, std::function<OrRefusal<>(Cluster& cluster, Time now)> change) {
  Decide(replies, [this, change = std::move(change)](Cluster& cluster, Time now) {
    const OrRefusal<> changed = change(cluster, now);
    engine_.Flush();  // The nodes' sessions must see each configuration, even one that the next event undoes.
    return Done(changed);
  });
}

void Requests::AsAdmin(const Caller& caller, const ChannelPtr& replies, const Task& then) {
  Inspect(
      replies, [=](Cluster& cluster, Time) { return cluster.CheckAdmin(caller); },
      [=](const OrRefusal<>& allowed) { allowed ? then() : Answer(replies, ReplyWith(allowed.error())); });
}

void Requests::Reconfigure(const Caller& caller, const ChannelPtr& replies) {
  Result<Config> loaded = LoadConfig(context_.conf_path);
  if (!loaded) {
    const Error& error = loaded.error();
    spdlog::error("the configuration stays as it was: {}", Explain(error));
    return Answer(replies, ReplyWith(Refuse(Refusal::BAD_CONFIGURATION,
                                            Explain({"the old configuration stays", error.hint}), error.message)));
  }
  const auto config = std::make_shared<Config>(*std::move(loaded));
  Decide(replies, [=, this](Cluster& cluster, Time now) -> OrRefusal<pb::Reply> {
    const pb::Notices notices = TRY(cluster.Reconfigure(caller, std::move(*config), now));
    engine_.Flush();
    spdlog::info("{} has had the configuration read anew", caller.user);
    for (const std::string& line : notices.lines()) spdlog::warn("{}", line);
    return ReplyOf(&pb::Reply::mutable_notices, notices);
  });
}

void Requests::ListStatistics(const Sight& sight, const ChannelPtr& replies) {
  Inspect(
      replies,
      [](Cluster& cluster, Time) {
        pb::Statistics of_core;
        of_core.set_running(cluster.ledger().running_jobs());
        of_core.set_waiting(cluster.jobs_in_queue() - of_core.running());
        cluster.census().CopyTo(*of_core.mutable_queues());
        return of_core;
      },
      [=, this](pb::Statistics statistics) {
        statistics.MergeFrom(context_.statistics.Read());
        statistics.set_cluster(context_.config()->cluster_name);
        statistics.set_workers(Context::kWorkers);
        sight.Trim(statistics);
        Answer(replies, ReplyOf(&pb::Reply::mutable_statistics, statistics));
      });
}

// One piece at a time, since each is judged by what the store has of those before.
OrRefusal<> Requests::Import(const Caller& caller, pb::Import import, const ChannelPtr& replies) {
  if (!caller.superuser) return Refuse(Refusal::ACCESS_DENIED, "only root or SlurmUser may import");
  if (importing_.exchange(true)) return Refuse(Refusal::ASK_AGAIN, "another import is at work");
  std::shared_ptr<void> turn(nullptr, [this](void*) { importing_ = false; });
  const auto piece = std::make_shared<ImportPiece>(TRY(LookUpImport(context_.reader(), std::move(import))));
  engine_.Post([replies, piece, turn = std::move(turn)](Cluster& cluster, Time now) mutable {
    return [replies, turn = std::move(turn), report = cluster.Import(std::move(*piece), now)](const Status& stored) {
      Answer(replies, !stored  ? ReplyWith(NotStored(stored.error()))
                      : report ? ReplyOf(&pb::Reply::mutable_imported, *report)
                               : ReplyWith(report.error()));
    };
  });
  return Ok{};
}

// Only the secret's digest is stored.
void Requests::CreateToken(const Caller& caller, pb::JoinToken token, const ChannelPtr& replies) {
  const Token made{token.role(), FingerprintOf(engine_.authority().certificate()), Hex(RandomBytes(kSecretBytes))};
  token.set_secret_digest(Sha256(made.secret));
  Decide(replies, [=](Cluster& cluster, Time) -> OrRefusal<pb::Reply> {
    TRY(cluster.AddToken(caller, token));
    return ReplyOf(&pb::Reply::mutable_token, made.ToString());
  });
}

}  // namespace sluice
