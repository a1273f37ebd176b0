// A bar on standard error, if that is a terminal. It is rubbed out at the end.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "model/text.h"
#include "os/command_line.h"

namespace sluice {

class ProgressBar {
 public:
  ProgressBar(std::string_view label, std::size_t total)
      : label_(Excerpt(label)), total_(std::max<std::size_t>(total, 1)) {}
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_) PrintToErrors("\r\x1b[K");
  }

  void Show(std::size_t done) {
    constexpr std::size_t kWidth = 40;
    const std::size_t percent = 100 * done / total_;
    if (!is_seen_ || std::exchange(shown_, percent) == percent) return;
    PrintToErrors(fmt::format("\r{} [{:{}}] {:3}%", label_, std::string(kWidth * percent / 100, '#'), kWidth, percent));
  }

 private:
  const std::string label_;
  const std::size_t total_;
  const bool is_seen_ = isatty(STDERR_FILENO) != 0;
  std::optional<std::size_t> shown_;
};

}  // namespace sluice
