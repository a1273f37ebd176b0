// Cuts the bytes of a gRPC call into messages. Each has a byte that says whether it is compressed, and four of length.
#pragma once

#include <optional>
#include <string>

#include "model/result.h"

namespace sluice {

std::string WithGrpcPrefix(std::string_view message);

class Inbox {
 public:
  void Add(std::string_view bytes);
  bool empty() const { return taken_ == bytes_.size(); }
  // Nothing until all of it has come.
  Result<std::optional<std::string>> Take(std::size_t most_bytes);
  // How many more the sender may be let send: as many as have been taken, or belong to the message that is awaited.
  // So what no one has asked for is bounded by the call's window.
  std::size_t TakeCredit();

 private:
  std::string bytes_;
  std::size_t taken_ = 0;
  std::size_t uncredited_ = 0;  // They are the last to have come.
  std::size_t credit_ = 0;
};

}  // namespace sluice
