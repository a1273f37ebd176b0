// One sluice-lua. The site's script runs there, so that it can be killed whatever it does.
#pragma once

#include <functional>

#include "config/config.h"
#include "os/fd.h"
#include "proto/filter.pb.h"

namespace sluice {

class LuaProcess {
 public:
  using Oracle = std::function<pb::FilterAnswer(pb::FilterReport::Topic topic)>;

  LuaProcess() = default;
  LuaProcess(const LuaProcess&) = delete;
  ~LuaProcess() { Kill(); }

  // It is started if need be, and killed if it takes too long. Its lines for the user are added to `messages`.
  Result<pb::FilterReport::Verdict> Call(const Config& config, const std::string& script, const pb::FilterCall& call,
                                         const Oracle& oracle, std::vector<std::string>& messages);

 private:
  Status Start(const Config& config, const std::string& script);
  Result<pb::FilterReport::Verdict> Converse(const pb::FilterCall& call, const Oracle& oracle,
                                             std::vector<std::string>& messages) const;
  void Kill();

  pid_t pid_ = 0;
  Fd socket_;
  std::string user_;  // The SlurmUser that it was started for.
};

}  // namespace sluice
