// What PrivateData leaves for one caller to see. Every listing goes through it.
#pragma once

#include <memory>

#include "config/config.h"
#include "proto/command.pb.h"

namespace sluice {

class Directory;
class ReservationBook;

class Sight {
 public:
  // It sees everything.
  Sight() = default;
  // With no `user`, it sees nothing that is private.
  Sight(std::set<Topic> hidden, std::string user, std::vector<std::string> groups,
        std::shared_ptr<const Directory> directory)
      : hidden_(std::move(hidden)),
        user_(std::move(user)),
        groups_(std::move(groups)),
        directory_(std::move(directory)) {}

  bool is_whole() const { return hidden_.empty(); }
  bool Hides(Topic topic) const { return hidden_.contains(topic); }
  bool Sees(const pb::Job& job) const;

  // These take out what may not be seen.
  void Trim(pb::DirectoryListing& listing) const;
  void Trim(pb::LogPage& page) const;
  void Trim(pb::Statistics& statistics) const;
  void Trim(pb::Diagnosis& diagnosis) const;
  // The first is alike for all whose sight is not whole. The second is for the partitions and reservations.
  void TrimNodes(pb::ClusterListing& listing) const;
  void TrimRest(pb::ClusterListing& listing, const ReservationBook& book) const;

 private:
  // Their own, or in an account that they coordinate.
  bool IsTheirs(const std::string& user, const std::string& account) const;
  void TrimBalances(pb::DirectoryListing& listing, const std::set<std::string>& accounts) const;

  std::set<Topic> hidden_;
  std::string user_;
  std::vector<std::string> groups_;
  std::shared_ptr<const Directory> directory_;
};

}  // namespace sluice
