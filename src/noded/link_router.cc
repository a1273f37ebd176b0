#include "noded/link_router.h"

#include <list>
#include <set>
#include <span>

#include "model/limits.h"
#include "model/sizes.h"
#include "model/step.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFanOut = 8;

std::string UpFrom(std::uint32_t node, std::string message) {
  pb::Up up;
  up.set_node(node);
  up.set_message(std::move(message));
  return up.SerializeAsString();
}

}  // namespace

// Each direction reads its next message only when the last has been passed on, so no one can fill this daemon's memory.
class LinkRouter::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(LinkRouter& router, pb::OpenLink open, pb::StepCredential credential, ChannelPtr upstream)
      : router_(router), open_(std::move(open)), credential_(std::move(credential)), upstream_(std::move(upstream)) {}

  void Start() {
    const std::set<std::uint32_t> wanted(open_.nodes().begin(), open_.nodes().end());
    std::vector<std::uint32_t> others;
    for (const std::uint32_t node : wanted) IsHere(node) ? Connect(AddBranch({node})) : others.push_back(node);
    const std::size_t each = DivideUp(others.size(), kFanOut);
    for (std::span<const std::uint32_t> rest = others; !rest.empty();
         rest = rest.subspan(std::min(each, rest.size()))) {
      const std::span<const std::uint32_t> nodes = rest.first(std::min(each, rest.size()));
      Connect(AddBranch({nodes.begin(), nodes.end()}));
    }
    PassDown();
  }

 private:
  struct Branch {
    Branch(Loop& loop, std::vector<std::uint32_t> its_nodes) : nodes(std::move(its_nodes)), retry(loop) {}

    std::vector<std::uint32_t> nodes;  // It leads to the first, which reaches the rest.
    ChannelPtr channel;
    bool answered = false;  // Until then, nothing is sent that could wait on a dead node.
    int failures = 0;
    Timer retry;
  };

  const std::string& NameOf(std::uint32_t node) const {
    return credential_.step().shares(static_cast<int>(node)).share().node();
  }
  bool IsHere(std::uint32_t node) const { return NameOf(node) == router_.name_; }

  Branch& AddBranch(std::vector<std::uint32_t> nodes) {
    Branch& branch = branches_.emplace_back(router_.loop_, std::move(nodes));
    for (const std::uint32_t node : branch.nodes) branch_to_[node] = &branch;
    return branch;
  }

  void Connect(Branch& branch) {
    const std::uint32_t head = branch.nodes.front();
    if (IsHere(head)) return ConnectToSupervisor(branch);
    open_.mutable_nodes()->Assign(branch.nodes.begin(), branch.nodes.end());
    branch.channel = router_.Peer(NameOf(head), credential_.addresses(static_cast<int>(head))).Open(Method::kLink);
    branch.channel->Write(open_.SerializeAsString());
    PassUp(branch);
  }

  void ConnectToSupervisor(Branch& branch) {
    pb::SupervisorCall call;
    pb::StepCredential& credential = *call.mutable_link()->mutable_credential() = credential_;
    *credential.mutable_step() = StepSeenFrom(credential_.step(), branch.nodes.front());
    pb::AttemptId id;
    id.set_job(credential.step().job());
    id.set_attempt(credential.step().attempt());
    *call.mutable_link()->mutable_launch() = open_.launch();
    call.mutable_link()->set_node(branch.nodes.front());
    const Local local = router_.call_supervisor_(id, call);
    branch.channel = local.supervisor;
    if (branch.channel) return PassUp(branch);
    if (local.end == nullptr) return Mend(branch, "the job has not reached it");
    // A job that could not begin may be over before its first step calls.
    const bool never_began =
        local.end->cause() == pb::AttemptEnd::PROLOG_FAILED || local.end->cause() == pb::AttemptEnd::NODE_FAULT;
    pb::FromStep gone;
    never_began ? gone.set_refused(local.end->explanation()) : gone.set_gone(true);
    upstream_->Write(UpFrom(branch.nodes.front(), gone.SerializeAsString()));
  }

  void PassUp(Branch& branch) {
    branch.channel->Read([this, self = shared_from_this(), &branch](std::optional<std::string> message) {
      if (closed_) return;
      if (!message) return Mend(branch, branch.channel->failure());
      branch.answered = true;
      branch.failures = 0;
      const std::uint32_t head = branch.nodes.front();
      pb::FromStep small;
      const bool gone = IsHere(head) && message->size() < 8 && small.ParseFromString(*message) && small.gone();
      if (gone) Cut(branch);
      upstream_->Write(IsHere(head) ? UpFrom(head, *std::move(message)) : *std::move(message),
                       [this, self, &branch, gone](bool sent) {
                         if (sent && !gone && !closed_) PassUp(branch);
                       });
    });
  }

  static void Cut(Branch& branch) {
    if (branch.channel) std::exchange(branch.channel, nullptr)->Abort();
    branch.answered = false;
  }

  void Mend(Branch& branch, std::string why) {
    constexpr int kFailuresToReport = 3;
    Cut(branch);
    if (branch.nodes.size() > 1) {
      Connect(AddBranch({branch.nodes.begin() + 1, branch.nodes.end()}));
      branch.nodes.resize(1);
    }
    if (++branch.failures == kFailuresToReport) {
      pb::FromStep trouble;
      trouble.set_unreachable(std::move(why));
      upstream_->Write(UpFrom(branch.nodes.front(), trouble.SerializeAsString()));
    }
    branch.retry.After(std::min(1ms * (1 << std::min(2 * branch.failures, 10)), 500ms),
                       [weak = weak_from_this(), &branch] {
                         if (const auto self = weak.lock(); self && !self->closed_) self->Connect(branch);
                       });
  }

  void PassDown() {
    upstream_->Read([this, self = shared_from_this()](const std::optional<std::string>& bytes) {
      pb::Down down;
      if (!bytes || !down.ParseFromString(*bytes)) return Close();
      const auto writes = std::make_shared<int>(1);
      const auto written = [this, self, writes](bool /*sent*/) {
        if (--*writes == 0) PassDown();
      };
      const auto send = [&](const Branch& branch) {
        if (!branch.answered) return;
        ++*writes;
        branch.channel->Write(IsHere(branch.nodes.front()) ? down.message() : *bytes, written);
      };
      if (!down.has_node()) std::ranges::for_each(branches_, send);
      if (const auto found = branch_to_.find(down.node()); down.has_node() && found != branch_to_.end())
        send(*found->second);
      written(true);
    });
  }

  void Close() {
    closed_ = true;
    upstream_->Abort();
    for (const Branch& branch : branches_) {
      if (branch.channel) branch.channel->Abort();
    }
  }

  LinkRouter& router_;
  pb::OpenLink open_;
  const pb::StepCredential credential_;
  const ChannelPtr upstream_;
  std::list<Branch> branches_;
  std::map<std::uint32_t, Branch*> branch_to_;
  bool closed_ = false;
};

void LinkRouter::Serve(pb::OpenLink open, std::optional<std::uint32_t> uid, const ChannelPtr& upstream) {
  const auto refuse = [&](const char* why) {
    pb::FromStep refusal;
    refusal.set_refused(why);
    upstream->WriteLast(UpFrom(open.nodes().empty() ? 0 : open.nodes(0), refusal.SerializeAsString()));
  };
  const auto read = [&](const pb::SignedCredential& given, pb::StepCredential& into) {
    return verifier_.Verify(given.credential(), given.signature()) && into.ParseFromString(given.credential());
  };
  pb::StepCredential credential;
  if (!read(open.credential(), credential)) return refuse("the credential is not from this cluster's controller");
  if (open.joined_size() >= kMaxComponents) return refuse("the step has too many parts");
  for (const pb::SignedCredential& given : open.joined()) {
    pb::StepCredential next;
    if (!read(given, next) || next.uid() != credential.uid() || next.purpose() != credential.purpose())
      return refuse("the credentials do not belong together");
    JoinSteps(credential, next);
  }
  if (uid.value_or(credential.uid()) != credential.uid()) return refuse("the credential is another user's");
  if (std::ranges::any_of(open.nodes(), [&](std::uint32_t node) {
        return std::cmp_greater_equal(node, credential.addresses_size());
      })) {
    return refuse("the step has no such node");
  }
  std::make_shared<Link>(*this, std::move(open), std::move(credential), upstream)->Start();
}

void LinkRouter::ServePeer(const ChannelPtr& upstream) {
  upstream->ReadWithin(30s, [this, upstream](const std::optional<std::string>& bytes) {
    pb::OpenLink open;
    bytes&& open.ParseFromString(*bytes) ? Serve(std::move(open), std::nullopt, upstream) : upstream->Abort();
  });
}

RpcClient& LinkRouter::Peer(const std::string& name, const std::string& address) {
  return peers_.try_emplace({name, address}, loop_, address, files_, Traffic{.is_bulky = true}, ServerNameOf(name))
      .first->second;
}

}  // namespace sluice
