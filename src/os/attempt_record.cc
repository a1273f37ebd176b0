#include "os/attempt_record.h"

#include <fcntl.h>

#include "model/limits.h"
#include "os/sockets.h"

namespace sluice {

Result<AttemptRecord> AttemptRecord::Open(const std::string& path) {
  AttemptRecord record;
  record.path_ = path;
  record.file_ = Fd(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!record.file_) return SystemError(path);
  const std::string bytes = TRY(ReadAll(record.file_.get(), 16 * kMaxMessageBytes));
  for (std::string_view rest = bytes; rest.size() >= kFrameHeaderBytes;) {
    const std::size_t length = FrameLength(rest);
    rest.remove_prefix(kFrameHeaderBytes);
    if (length > rest.size()) break;
    record.stages_.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return record;
}

void AttemptRecord::Claim() const {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  fcntl(file_.get(), F_SETLK, &lock);
}

std::optional<std::string> AttemptRecord::At(Stage stage) const {
  return stage < stages_.size() ? std::optional(stages_[stage]) : std::nullopt;
}

Status AttemptRecord::Write(Stage stage, std::string bytes) {
  stages_.resize(std::min<std::size_t>(stages_.size(), stage));
  off_t end = 0;
  for (const std::string& kept : stages_) end += static_cast<off_t>(kFrameHeaderBytes + kept.size());
  const std::string frames = std::string((stage - stages_.size()) * kFrameHeaderBytes, '\0') + Frame(bytes);
  const bool has_tail = lseek(file_.get(), 0, SEEK_END) != end;
  if (has_tail && (ftruncate(file_.get(), end) != 0 || lseek(file_.get(), end, SEEK_SET) < 0))
    return SystemError(path_);
  if (!WriteAll(file_.get(), frames)) return SystemError(path_);
  stages_.resize(stage);
  stages_.push_back(std::move(bytes));
  return Ok{};
}

}  // namespace sluice
