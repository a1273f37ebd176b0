#include "stepd/shepherd/task_streams.h"

#include <fcntl.h>
#include <pty.h>

#include <array>
#include <cstring>

#include "model/job.h"
#include "model/limits.h"
#include "model/step.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

Result<Fd> Opened(const std::string& path, int flags) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY));
  if (!file) return SystemError("cannot open " + path);
  return file;
}

Fd Duplicate(const Fd& original) { return Fd(fcntl(original.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

// The shepherd's end, which does not block, and the task's.
Result<std::pair<Fd, Fd>> MakePipe(bool to_task) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  if (to_task) std::swap(ends[0], ends[1]);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

bool Excludes(const pb::Route& route, std::uint32_t rank) {
  return route.kind() == pb::Route::NOWHERE || (route.has_only_rank() && route.only_rank() != rank);
}

}  // namespace

Result<StandardStreams> TaskStreams::Open(std::uint32_t rank) {
  ++tasks_;
  const pb::TaskLaunch& launch = part_.launch();
  if (launch.has_terminal() && rank == 0) return OpenTerminal();
  StandardStreams streams;
  streams.input = TRY(OpenInput(rank));
  streams.output = TRY(OpenSource(launch.output(), rank, false));
  streams.errors = launch.errors().kind() == pb::Route::OUTPUT ? Duplicate(streams.output)
                                                               : TRY(OpenSource(launch.errors(), rank, true));
  return streams;
}

Result<StandardStreams> TaskStreams::OpenTerminal() {
  termios modes{};
  const std::string& given = part_.launch().terminal_modes();
  if (given.size() == sizeof modes) std::memcpy(&modes, given.data(), sizeof modes);
  int master = -1;
  int slave = -1;
  if (openpty(&master, &slave, nullptr, given.size() == sizeof modes ? &modes : nullptr, nullptr) != 0)
    return SystemError("cannot open a terminal");
  terminal_ = Duplicate(Fd(master));
  const Fd theirs(slave);
  fcntl(terminal_.get(), F_SETFL, O_NONBLOCK);
  Resize(part_.launch().terminal());
  sinks_.push_back({Duplicate(terminal_)});
  sources_.push_back({.task = tasks_ - 1, .rank = 0, .is_error = false, .pipe = Duplicate(terminal_)});
  return StandardStreams{Duplicate(theirs), Duplicate(theirs), Duplicate(theirs), true};
}

std::string TaskStreams::PathFor(const pb::Route& route, std::uint32_t rank) const {
  return ExpandFilePattern(route.file(), part_.tenancy.job(),
                           {StepName(part_.step().id()), part_.held().share().node(), part_.link.node(), rank});
}

Result<Fd> TaskStreams::OpenInput(std::uint32_t rank) {
  const pb::Route& route = part_.launch().input();
  if (Excludes(route, rank) || part_.launch().has_terminal()) return Opened("/dev/null", O_RDONLY);
  if (route.kind() == pb::Route::FILE) return Opened(PathFor(route, rank), O_RDONLY);
  auto [ours, theirs] = TRY(MakePipe(true));
  sinks_.push_back({std::move(ours)});
  return std::move(theirs);
}

Result<Fd> TaskStreams::OpenSource(const pb::Route& route, std::uint32_t rank, bool is_error) {
  if (Excludes(route, rank) || part_.launch().has_terminal()) return Opened("/dev/null", O_WRONLY);
  int file = -1;
  if (route.kind() == pb::Route::FILE) {
    const pb::JobDetails::OpenMode mode = part_.launch().details().open_mode();
    Fd& shared = files_[PathFor(route, rank)];
    if (!shared) shared = TRY(OpenOutput(PathFor(route, rank), mode == pb::JobDetails::APPEND));
    if (!part_.launch().label()) return Duplicate(shared);
    file = shared.get();
  }
  auto [ours, theirs] = TRY(MakePipe(false));
  sources_.push_back({.task = tasks_ - 1, .rank = rank, .is_error = is_error, .pipe = std::move(ours), .file = file});
  return std::move(theirs);
}

void TaskStreams::AddInput(std::string_view data, bool counted) {
  if (counted) counted_input_ += data.size();
  if (counted || input_.size() < 2 * kInputWindowBytes) input_ += data;
}

std::uint64_t TaskStreams::input_taken() const {
  return counted_input_ - std::min<std::uint64_t>(counted_input_, input_.size());
}

void TaskStreams::Resize(const pb::WindowSize& size) const {
  const winsize window{.ws_row = static_cast<unsigned short>(size.rows()),
                       .ws_col = static_cast<unsigned short>(size.columns())};
  if (terminal_) ioctl(terminal_.get(), TIOCSWINSZ, &window);
}

void TaskStreams::Prepare(Poller& poller) {
  const std::uint64_t input_end = input_start_ + input_.size();
  std::uint64_t slowest = input_end;
  for (Sink& sink : sinks_) {
    if (sink.pipe && sink.written == input_end && input_ended_) {
      if (terminal_) std::ignore = write(sink.pipe.get(), "\x04", 1);
      sink.pipe = Fd();
    }
    if (!sink.pipe) continue;
    slowest = std::min(slowest, sink.written);
    if (sink.written < input_end) poller.Watch(sink.pipe.get(), POLLOUT, [this, &sink] { Write(sink); });
  }
  input_.erase(0, slowest - std::exchange(input_start_, slowest));

  for (std::size_t turn = 0, first = next_source_++; turn < sources_.size(); ++turn) {
    Source& source = sources_[(first + turn) % sources_.size()];
    const auto may_read = [this, &source] { return source.file >= 0 || uplink_.has_room(); };
    if (source.pipe && may_read())
      poller.Watch(source.pipe.get(), POLLIN, [=, this, &source] { may_read() && Read(source); });
  }
}

void TaskStreams::Write(Sink& sink) {
  const std::string_view rest = std::string_view(input_).substr(sink.written - input_start_);
  const ssize_t written = write(sink.pipe.get(), rest.data(), rest.size());
  if (written >= 0) sink.written += static_cast<std::uint64_t>(written);
  if (written < 0 && errno != EAGAIN && errno != EINTR) sink.pipe = Fd();
}

bool TaskStreams::Read(Source& source) {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t got = source.pipe ? read(source.pipe.get(), buffer.data(), buffer.size()) : 0;
  if (got < 0 && errno == EAGAIN) return false;
  if (got <= 0) {
    source.pipe = Fd();
    Pass(source, std::exchange(source.partial, {}));
    return false;
  }
  // Only whole lines are passed on, so that those of different tasks do not mix. A lone task has no need.
  const std::string_view fresh(buffer.data(), static_cast<std::size_t>(got));
  const bool at_once =
      source.file < 0 && (part_.launch().unbuffered() || part_.launch().has_terminal() || part_.step().tasks() == 1);
  const std::size_t whole = at_once || source.partial.size() >= kMaxLineBytes ? fresh.size() : fresh.rfind('\n') + 1;
  if (whole > 0) Pass(source, std::exchange(source.partial, {}).append(fresh.substr(0, whole)));
  source.partial += fresh.substr(whole);
  return true;
}

void TaskStreams::Pass(const Source& source, std::string data) {
  if (data.empty()) return;
  if (source.file >= 0) {
    const std::string label = RankLabel(source.rank, part_.step().tasks());
    if (data.ends_with('\n')) data.pop_back();
    std::ignore = WriteAll(source.file, label + ReplaceAll(data, "\n", "\n" + label) + "\n");
    return;
  }
  pb::FromStep message;
  message.mutable_output()->set_rank(source.rank);
  message.mutable_output()->set_is_error(source.is_error);
  message.mutable_output()->set_data(std::move(data));
  uplink_.Send(std::move(message));
}

bool TaskStreams::CatchUp(std::size_t task) {
  // What the task left running may write for ever, and is not waited for.
  constexpr int kMostReads = 32;
  for (Source& source : sources_) {
    if (source.task != task) continue;
    for (int reads = 0; source.pipe && reads < kMostReads; ++reads) {
      if (!uplink_.has_room()) return false;
      if (!Read(source)) break;
    }
  }
  return true;
}

bool TaskStreams::Drain() {
  for (std::size_t task = 0; task < tasks_; ++task) {
    if (!CatchUp(task)) return false;
  }
  for (Source& source : sources_) {
    source.pipe = Fd();
    Pass(source, std::exchange(source.partial, {}));
  }
  return true;
}

}  // namespace sluice
