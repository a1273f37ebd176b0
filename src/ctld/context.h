#pragma once

#include <atomic>
#include <memory>

#include "config/config.h"
#include "ctld/name_cache.h"
#include "ctld/rations.h"
#include "ctld/statistics.h"
#include "net/channel.h"
#include "proto/command.pb.h"
#include "store/reader.h"

namespace sluice {

class Twin;

// What all parts of the controller share. It has five kinds of thread: `io` for sockets; the engine's, for the core;
// the commit thread; `workers`, for whatever may block: user look-ups, SQL and listings; and `background`, which gives
// way to the others, for what goes through much of the history.
struct Context {
  static constexpr int kWorkers = 4;

  Context(const Config& site, std::string conf, std::string store)
      : conf_path(std::move(conf)), store_path(std::move(store)), config_(std::make_shared<const Config>(site)) {}

  // As it is now, with what scontrol has changed. The next call may give another.
  std::shared_ptr<const Config> config() const { return config_; }
  void Follow(std::shared_ptr<const Config> config) { config_ = std::move(config); }

  // The calling thread's own connection.
  StoreReader& reader() const;
  // Runs `work` on a worker, within its user's ration. If that cannot read the store, `replies` is told so.
  void Work(ChannelPtr replies, Task work) { WorkWithin(of_workers_, std::move(replies), std::move(work)); }
  void WorkInBackground(ChannelPtr replies, Task work) {
    WorkWithin(of_background_, std::move(replies), std::move(work));
  }
  // The same, on the calling thread.
  static void Guard(const ChannelPtr& replies, const Task& work);
  // Answers with what `make` gives in the background, unless the command has hung up by then.
  void Report(const ChannelPtr& replies, std::function<pb::Reply()> make);

  const std::string conf_path;
  const std::string store_path;
  Twin* twin = nullptr;  // These two are set before any request is served. Null for a controller on its own.
  std::string web_url;
  Statistics statistics;
  NameCache names;
  Shortcuts shortcuts;
  Loop io;
  Loop workers;
  Loop background;

 private:
  static void WorkWithin(Rations& rations, ChannelPtr replies, Task work);

  Rations of_workers_{workers, {.threads = kWorkers / 2, .parts = 4}};
  Rations of_background_{background, {.threads = 1, .parts = 1}};
  Rations of_reports_{background, {.threads = 1, .parts = 4}};
  std::atomic<std::shared_ptr<const Config>> config_;
};

// Sends the last reply to a command.
void Answer(const ChannelPtr& replies, const pb::Reply& reply);

}  // namespace sluice
