// A two-way stream of whole messages, whether over a Unix socket or a gRPC call.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "net/loop.h"

namespace sluice {

// Any thread may call it. Callbacks run on its loop.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  using OnRead = std::function<void(std::optional<std::string> message)>;  // Nothing means that no more will come.
  using OnWritten = std::function<void(bool sent)>;

  virtual ~Channel() = default;

  // One read at a time.
  void Read(OnRead on_read);
  // The same, but the channel is aborted if the message does not come in time.
  void ReadWithin(std::chrono::seconds patience, OnRead on_read);
  // Messages are queued without limit: a writer that could outrun its reader waits for `on_written`.
  void Write(std::string message, OnWritten on_written = {});
  // Ends the channel once what is queued has been sent. Later writes are dropped.
  void Close();
  void WriteLast(std::string message);
  void Abort();

  // On the loop, for one that has sent its only request and is not being read: whether it no longer awaits the answer.
  virtual bool HasHungUp() const { return false; }
  // After a read has found the end: why it ended, if that was a failure and the cause is known.
  const std::string& failure() const { return failure_; }
  // For a call that came over the network: from where, in the form "ipv4:HOST:PORT".
  const std::string& origin() const { return origin_; }
  // For a command's replies: whose it is. It is set before another thread has the channel.
  std::uint32_t user() const { return user_; }
  void set_user(std::uint32_t uid) { user_ = uid; }

 protected:
  explicit Channel(Loop& loop) : loop_(loop) {}

  // These are called on the loop, and must call back on it.
  virtual void StartRead(OnRead on_read) = 0;
  virtual void StartWrite(std::string message, OnWritten on_written) = 0;
  virtual void Shut(bool graceful) = 0;

  Loop& loop_;
  std::string failure_;
  std::string origin_;

 private:
  void Pump();
  void DropQueue();

  std::list<std::pair<std::string, OnWritten>> queue_;
  std::uint32_t user_ = 0;
  bool writing_ = false;
  bool broken_ = false;  // A write has failed. Asio would wait for ever on the next, for an event that has passed.
  bool closing_ = false;
  bool shut_ = false;
};

using ChannelPtr = std::shared_ptr<Channel>;

}  // namespace sluice
