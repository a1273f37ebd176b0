// Sends an import to the controller in pieces, and keeps count of what became of it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "model/result.h"
#include "proto/import.pb.h"

namespace sluice {

class Carrier {
 public:
  explicit Carrier(bool dry_run) : dry_run_(dry_run) {}

  bool dry_run() const { return dry_run_; }
  // For the pieces of a dry run to be judged against.
  void Rehearse(pb::DirectoryChange change) { rehearsed_ = std::move(change); }

  // Starts a new line of the summary, such as "Reservations".
  void Begin(std::string kind) { counts_.push_back({std::move(kind)}); }
  // Each item that is put in the piece must then be queued, which may send the piece.
  pb::Import& piece() { return piece_; }
  // `if_here` is called for an item that is carried, or was before.
  Status Queue(std::string label, std::function<void()> if_here = {});
  Status Send();

  void Count(std::size_t carried, std::size_t already);
  void LeaveOut(const std::string& label, const std::string& why);
  // For what the admin should know of something that was carried.
  void Remark(const std::string& text) { remarks_.insert(text); }

  bool has_begun() const { return !counts_.empty(); }
  bool is_whole() const { return left_out_.empty(); }
  std::string Summary() const;

 private:
  struct Counts {
    std::string kind;
    std::size_t carried = 0;
    std::size_t already = 0;
    std::size_t left_out = 0;
  };
  struct Cause {
    std::size_t count = 0;
    std::vector<std::string> examples;
  };

  const bool dry_run_;
  std::optional<pb::DirectoryChange> rehearsed_;
  pb::Import piece_;
  std::vector<std::pair<std::string, std::function<void()>>> queued_;
  std::size_t bytes_ = 0;
  std::vector<Counts> counts_;
  std::map<std::string, Cause> left_out_;
  std::set<std::string> remarks_;
};

}  // namespace sluice
