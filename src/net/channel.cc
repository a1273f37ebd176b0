#include "net/channel.h"

#include <utility>

namespace sluice {

void Channel::Read(OnRead on_read) {
  loop_.Post([this, self = shared_from_this(), on_read = std::move(on_read)]() mutable {
    shut_ ? on_read(std::nullopt) : StartRead(std::move(on_read));
  });
}

void Channel::ReadWithin(std::chrono::seconds patience, OnRead on_read) {
  auto timer = std::make_shared<Timer>(loop_);
  timer->After(patience, [self = shared_from_this()] { self->Abort(); });
  Read([timer, on_read = std::move(on_read)](std::optional<std::string> message) {
    timer->Cancel();
    on_read(std::move(message));
  });
}

void Channel::Write(std::string message, OnWritten on_written) {
  loop_.Post([this, self = shared_from_this(), message = std::move(message), done = std::move(on_written)]() mutable {
    if (closing_ || broken_) return done ? done(false) : void();
    queue_.emplace_back(std::move(message), std::move(done));
    Pump();
  });
}

void Channel::Close() {
  loop_.Post([this, self = shared_from_this()] {
    closing_ = true;
    Pump();
  });
}

void Channel::WriteLast(std::string message) {
  loop_.Post([this, self = shared_from_this(), message = std::move(message)]() mutable {
    if (!std::exchange(closing_, true) && !broken_) queue_.emplace_back(std::move(message), nullptr);
    Pump();
  });
}

void Channel::Abort() {
  loop_.Post([this, self = shared_from_this()] {
    closing_ = true;
    if (!std::exchange(shut_, true)) Shut(false);
    DropQueue();
  });
}

void Channel::DropQueue() {
  for (const auto& [message, on_written] : std::exchange(queue_, {})) {
    if (on_written) on_written(false);
  }
}

void Channel::Pump() {
  if (writing_ || shut_) return;
  if (queue_.empty()) {
    if (!closing_) return;
    shut_ = true;
    return Shut(true);
  }
  auto [message, on_written] = std::move(queue_.front());
  queue_.pop_front();
  writing_ = true;
  StartWrite(std::move(message), [this, self = shared_from_this(), done = std::move(on_written)](bool sent) {
    writing_ = false;
    broken_ = !sent;
    if (done) done(sent);
    if (broken_) DropQueue();
    Pump();
  });
}

}  // namespace sluice
