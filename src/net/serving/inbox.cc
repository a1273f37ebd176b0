#include "net/serving/inbox.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include <boost/endian/conversion.hpp>

namespace sluice {
namespace {

constexpr std::size_t kPrefixBytes = 5;

}  // namespace

std::string WithGrpcPrefix(std::string_view message) {
  std::array<unsigned char, kPrefixBytes> prefix{};
  boost::endian::store_big_u32(&prefix[1], static_cast<std::uint32_t>(message.size()));
  return std::string(prefix.begin(), prefix.end()).append(message);
}

void Inbox::Add(std::string_view bytes) {
  bytes_ += bytes;
  uncredited_ += bytes.size();
}

Result<std::optional<std::string>> Inbox::Take(std::size_t most_bytes) {
  const std::string_view rest = std::string_view(bytes_).substr(taken_);
  std::size_t length = 0;
  if (rest.size() >= kPrefixBytes) {
    length = boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&rest[1]));
    if (rest[0] != 0) return Error{"a message is compressed"};
    if (length > most_bytes) return Error{fmt::format("a message is larger than {} bytes", most_bytes)};
  }
  if (rest.size() < kPrefixBytes + length) {
    credit_ += std::exchange(uncredited_, 0);
    return std::nullopt;
  }
  std::string message(rest.substr(kPrefixBytes, length));
  taken_ += kPrefixBytes + length;
  const std::size_t left = bytes_.size() - taken_;
  if (uncredited_ > left) credit_ += std::exchange(uncredited_, left) - left;
  if (taken_ >= left) bytes_.substr(std::exchange(taken_, 0)).swap(bytes_);
  return message;
}

std::size_t Inbox::TakeCredit() { return std::exchange(credit_, 0); }

}  // namespace sluice
