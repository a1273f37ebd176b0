#include "cli/steps/session.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <map>
#include <set>

#include "cli/steps/fences.h"
#include "cli/steps/labeller.h"
#include "cli/steps/printer.h"
#include "cli/steps/task_exits.h"
#include "cli/steps/terminal.h"
#include "model/job.h"
#include "model/limits.h"
#include "model/step.h"
#include "model/text.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr auto kNever = Clock::time_point::max();
constexpr auto kSilenceToMention = 5s;  // A daemon that restarts is back well before.
constexpr auto kLaunchPatience = 30s;
constexpr auto kNewsDelay = 100ms;  // So that tasks which fail together share a line.
constexpr auto kLastWords = 2s;     // For what is still on its way when the other side knows that the step has ended.
constexpr int kSessionFailure = W_EXITCODE(1, 0);

class Session {
 public:
  Session(StepLink& link, const SessionOptions& options, const SignalPipe& signals)
      : link_(link), options_(options), signals_(signals), input_(options.input) {
    std::set<std::pair<std::uint32_t, std::uint32_t>> parts;
    for (const pb::StepShare& held : step().shares()) {
      const pb::Step& part = held.has_part() ? held.part() : step();
      if (link.runs_step() && !is_copy() && parts.emplace(part.job(), part.id()).second)
        records_.emplace_back(Attend(part.job(), part.id()));
    }
    if (options.terminal) terminal_.emplace();
    for (std::uint32_t node = 0; std::cmp_less(node, step().shares_size()); ++node) awaited_[node] = {};
  }

  int Run() {
    while (!awaited_.empty() && !leaving_ && Clock::now() < ended_at_) Turn();
    input_ = -1;
    TellNews();
    if (!explanation_.empty()) Complain(explanation_);
    for (auto& [fd, labeller] : labellers_) Write(fd, labeller.EndLine());
    while (!printer_.idle() && !leaving_) Turn();

    // So that the job's next step finds this one's share free.
    const Clock::time_point deadline = Clock::now() + kLastWords;
    const bool all_exited = exits_.count() == step().tasks();
    while (options_.allocation == nullptr && all_exited && std::ranges::any_of(records_, &Call::connected) &&
           ended_at_ == kNever && Clock::now() < deadline)
      Turn(deadline);
    link_.Flush();
    return exits_.status() == 0 && link_.runs_step() && (!all_exited || lost_output_) ? kSessionFailure
                                                                                      : exits_.status();
  }

 private:
  struct Silence {
    Clock::time_point since = kNever;
    std::string why;
    bool mentioned = false;
  };

  const pb::Step& step() const { return link_.step(); }
  bool is_copy() const { return step().id() >= kFirstCopyStep && step().id() < kInteractiveStep; }
  std::string Name() const { return "StepId=" + StepLabel(step().job(), step().id()); }

  void Turn(Clock::time_point deadline = kNever) {
    Poller poller;
    poller.WakeAt(deadline);
    if (Clock::now() < ended_at_) poller.WakeAt(ended_at_);
    KeepTime(poller);
    link_.Prepare(poller, [this](std::uint32_t node, pb::FromStep& message) { Hear(node, message); });
    for (Call& record : records_) record.Prepare(poller, [this](const pb::Reply& reply) { HearController(reply); });
    if (options_.allocation != nullptr) options_.allocation->Prepare(poller);
    printer_.Prepare(poller);
    if (WantsInput()) poller.Watch(input_, POLLIN, [this] { PassInput(); });
    poller.Watch(signals_.fd(), POLLIN, [this] { HandleSignal(signals_.Take()); });
    poller.Wait();
  }

  void KeepTime(Poller& poller) {
    const auto is_due = [&](Clock::time_point time) {
      poller.WakeAt(time);
      return Clock::now() >= time;
    };
    if (is_due(news_at_)) TellNews();
    if (is_due(stragglers_at_)) {
      stragglers_at_ = kNever;
      Complain(fmt::format("First task exited {}s ago\nTerminating {}", options_.straggler_wait.count(), Name()));
      Terminate(true);
    }
    if (!is_due(review_at_)) return;
    review_at_ = kNever;
    for (auto at = awaited_.begin(); at != awaited_.end();) {
      at = GivesUpOn(at->first, at->second) ? awaited_.erase(at) : std::next(at);
    }
  }

  // Once its tasks run, it is for the controller to say that a node is lost.
  bool GivesUpOn(std::uint32_t node, Silence& silence) {
    if (silence.since == kNever) return false;
    review_at_ = Clock::now() + 250ms;
    const Clock::duration length = Clock::now() - silence.since;
    if (length > kSilenceToMention && !std::exchange(silence.mentioned, true)) {
      Say(fmt::format("warning: node {} cannot be reached: {}", link_.NameOf(node), silence.why));
    }
    if (length > kLaunchPatience && (!link_.reached(node) || records_.empty())) {
      FailOn(node, silence.why);
      return true;
    }
    return terminating_ && silence.mentioned;
  }

  void FailOn(std::uint32_t node, const std::string& why) {
    const bool launches = !records_.empty();
    Complain(launches ? fmt::format("Task launch for {} failed on node {}: {}", Name(), link_.NameOf(node), why)
                      : fmt::format("{}: {}", link_.NameOf(node), why));
    exits_.Settle(kSessionFailure);
    if (launches) Terminate(false);
  }

  void Hear(std::uint32_t node, pb::FromStep& message) {
    const auto awaited = awaited_.find(node);
    if (awaited == awaited_.end()) return;
    Silence& silence = awaited->second;
    silence = message.has_unreachable()
                  ? Silence{std::min(silence.since, Clock::now()), message.unreachable(), silence.mentioned}
                  : Silence{};
    if (message.has_unreachable()) review_at_ = std::min(review_at_, Clock::now() + 250ms);
    if (message.has_refused()) FailOn(node, message.refused());
    if (message.has_exit()) NoteExit(node, message.exit());
    if (link_.runs_step()) ServeMpi(node, message);
    if (message.gone() && link_.runs_step() && !terminating_) LoseTasksOn(node);
    if (message.done() || message.gone() || message.has_refused()) awaited_.erase(awaited);
    if (message.number() == 0) return;

    const bool is_error = message.has_remark() || message.output().is_error();
    const int fd = is_error ? options_.errors : options_.output;
    std::string text = message.has_output()   ? TextOf(*message.mutable_output(), fd)
                       : message.has_remark() ? AsOwnLines(fd, message.remark())
                                              : "";
    Write(fd, std::move(text), [this, node, number = message.number()] { link_.Acknowledge(node, number); });
  }

  void LoseTasksOn(std::uint32_t node) {
    Complain(fmt::format("{}: {} ended there without a word of its tasks", link_.NameOf(node), Name()));
    Terminate(false);
  }

  std::string TextOf(pb::Output& output, int fd) {
    if ((output.is_error() ? options_.only_errors_of : options_.only_output_of).value_or(output.rank()) !=
        output.rank())
      return {};
    return options_.label ? labellers_[fd].Label(output.rank(), step().tasks(), output.data())
                          : std::move(*output.mutable_data());
  }

  void ServeMpi(std::uint32_t node, const pb::FromStep& message) {
    if (message.has_fence()) {
      for (pb::ToStep& piece : fences_.Add(node, message.fence())) link_.Send(std::move(piece));
    } else if (message.has_letter()) {
      pb::ToStep letter;
      *letter.mutable_letter() = message.letter();
      link_.Send(std::move(letter));
    } else if (message.has_abort()) {
      exits_.Settle(W_EXITCODE(message.abort() & 0xFF, 0));
      Terminate(false);
    }
  }

  void NoteExit(std::uint32_t node, const pb::TaskExit& exit) {
    exits_.Add(link_.NameOf(node), exit);
    if (exits_.has_news()) news_at_ = std::min(news_at_, Clock::now() + kNewsDelay);
    if (exits_.count() == 1 && options_.straggler_wait > 0s) stragglers_at_ = Clock::now() + options_.straggler_wait;
    if (exits_.count() == step().tasks()) stragglers_at_ = kNever;
    if (exit.status() == 0 || !options_.kill_on_bad_exit || terminating_ || exits_.count() == step().tasks()) return;
    exits_.Settle(exits_.status());
    TellNews();
    Say("Terminating " + Name());
    Terminate(false);
  }

  void TellNews() {
    news_at_ = kNever;
    for (const std::string& line : exits_.TakeNews()) {
      if (!records_.empty()) Complain(line);
    }
  }

  void HearController(const pb::Reply& reply) {
    const pb::JobState state = reply.has_step() ? reply.step().state() : pb::FAILED;
    if (records_.size() == 1) terminating_ |= state != pb::RUNNING;
    // One part may finish before another, but if it is stopped then all are.
    if (!terminating_ && state != pb::RUNNING && state != pb::COMPLETED && state != pb::FAILED) Terminate(false);
    if (HasEnded(state) && ++parts_ended_ == records_.size()) ended_at_ = Clock::now() + kLastWords;
    if (reply.step().outcome().state() == pb::NODE_FAIL) {
      explanation_ = fmt::format("Node failure under {}: {}", Name(), reply.step().outcome().explanation());
      exits_.Settle(kSessionFailure);
    }
  }

  void Terminate(bool at_once) {
    terminating_ = true;
    pb::ToStep message;
    message.mutable_terminate()->set_at_once(at_once);
    if (link_.runs_step()) link_.Send(std::move(message));
  }

  void HandleSignal(int signal) {
    pb::ToStep message;
    if (signal == SIGUSR1 || signal == SIGUSR2) message.set_signal(signal);
    if (terminal_ && signal == SIGCONT) terminal_->Enter();
    if (terminal_ && (signal == SIGWINCH || signal == SIGCONT)) *message.mutable_resize() = TerminalSize();
    if (message.kind_case() != pb::ToStep::KIND_NOT_SET) return link_.Send(std::move(message));
    if (!IsRequestToStop(signal)) return;
    if (!link_.runs_step() || awaited_.empty() || stops_ == 2) {
      exits_.Settle(signal);
      leaving_ = true;
    } else if (signal != SIGINT || stops_ > 0 || Interrupt()) {
      Say("forcing job termination");
      Terminate(++stops_ == 2);
    }
  }

  // As in Slurm, a stray Ctrl-C does not end a long run. Returns whether this one is to.
  bool Interrupt() {
    interrupts_ =
        Clock::now() - std::exchange(interrupted_at_, Clock::now()) < 1s ? interrupts_ + 1 : options_.first_interrupt;
    if (interrupts_ == 0)
      Say(fmt::format("interrupt (one more within 1 sec to abort)\n{}: {} of {} tasks running", Name(),
                      step().tasks() - exits_.count(), step().tasks()));
    if (interrupts_ != 1) return interrupts_ > 1;
    Say("sending Ctrl-C to " + Name());
    pb::ToStep message;
    message.set_signal(SIGINT);
    link_.Send(std::move(message));
    return false;
  }

  bool WantsInput() const {
    if (input_ < 0 || !link_.input_taken() || (input_ == STDIN_FILENO && InputIsOthers())) return false;
    return link_.runs_step() ? input_sent_ - std::min(input_sent_, *link_.input_taken()) < kInputWindowBytes
                             : link_.backlog() == 0;
  }

  void PassInput() {
    std::array<char, 64 * kKiB> buffer;
    const ssize_t got =
        input_ == STDIN_FILENO && InputIsOthers() ? (errno = EAGAIN, -1) : read(input_, buffer.data(), buffer.size());
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
    pb::ToStep message;
    got > 0 ? message.set_input(buffer.data(), static_cast<std::size_t>(got)) : message.set_input_ended(true);
    input_sent_ += message.input().size();
    if (got <= 0) input_ = -1;
    if (got > 0 || link_.runs_step()) link_.Send(std::move(message));
  }

  void Write(int fd, std::string text, std::function<void()> then = {}) {
    printer_.Write(fd, std::move(text), [this, then = std::move(then)](int error) {
      if (then) then();
      if (error == 0 || std::exchange(lost_output_, true)) return;
      if (error != EPIPE) return Complain(SystemError("some of the tasks' output is lost", error).message);
      // As `yes | head` ends.
      exits_.Settle(SIGPIPE);
      leaving_ = !link_.runs_step();
      muted_ = true;
      Terminate(false);
    });
  }

  std::string AsOwnLines(int fd, const std::string& lines) {
    return muted_ ? "" : labellers_[fd].EndLine() + (terminal_ ? ReplaceAll(lines, "\n", "\r\n") : lines);
  }

  void Tell(std::string_view kind, const std::string& lines) {
    for (const std::string_view line : Split(lines, '\n')) {
      printer_.Write(
          STDERR_FILENO,
          AsOwnLines(STDERR_FILENO, fmt::format("{}: {}{}\n", program_invocation_short_name, kind, Printable(line))),
          [](int) {});
    }
  }
  void Complain(const std::string& lines) { Tell("error: ", lines); }
  void Say(const std::string& lines) {
    if (!options_.quiet) Tell("", lines);
  }

  StepLink& link_;
  const SessionOptions& options_;
  const SignalPipe& signals_;
  std::deque<Call> records_;  // For srun, the controller's word on each part of the step.
  std::size_t parts_ended_ = 0;
  std::optional<RawTerminal> terminal_;
  Printer printer_;
  std::map<int, Labeller> labellers_;
  Fences fences_;
  TaskExits exits_;
  std::map<std::uint32_t, Silence> awaited_;  // The nodes that have more to say.
  std::string explanation_;

  int input_;
  std::uint64_t input_sent_ = 0;
  int interrupts_ = 0;
  int stops_ = 0;
  bool terminating_ = false;
  bool leaving_ = false;
  bool lost_output_ = false;
  bool muted_ = false;

  Clock::time_point interrupted_at_;
  Clock::time_point news_at_ = kNever;
  Clock::time_point stragglers_at_ = kNever;
  Clock::time_point review_at_ = kNever;
  Clock::time_point ended_at_ = kNever;
};

}  // namespace

int FollowStep(StepLink& link, const SessionOptions& options, const SignalPipe& signals) {
  return Session(link, options, signals).Run();
}

}  // namespace sluice
