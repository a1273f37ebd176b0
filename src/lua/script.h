// The site's job_submit.lua. It is loaded anew when its file changes, and a version that does not load is passed over.
#pragma once

#include "lua/bindings.h"
#include "model/result.h"

namespace sluice {

class SubmitScript {
 public:
  SubmitScript(std::string path, Reporter reporter) : path_(std::move(path)), reporter_(std::move(reporter)) {}

  pb::FilterReport::Verdict Call(pb::FilterCall call);

  // Compiles it, and runs none of it.
  static Status CheckSyntax(const std::string& path);

 private:
  using State = std::unique_ptr<lua_State, void (*)(lua_State*)>;

  Status Refresh(const std::string& cluster);
  Result<State> Load(const std::string& text, const std::string& cluster);

  const std::string path_;
  Reporter reporter_;
  std::string passed_over_;  // The last text that would not load, and that which did.
  std::string loaded_;
  State state_{nullptr, nullptr};
};

}  // namespace sluice
