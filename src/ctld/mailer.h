// Hands mail to MailProg, on threads of its own. Each is tried once, and those that wait are lost at a restart.
#pragma once

#include <mutex>

#include "ctld/context.h"
#include "model/letter.h"

namespace sluice {

class Mailer {
 public:
  explicit Mailer(Context& context) : context_(context) {}

  // From any thread. It never blocks.
  void Send(MailOrder order);

 private:
  bool TakePlace(std::uint32_t uid);
  void Deliver(const MailOrder& order) const;

  Context& context_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::size_t> waiting_;  // By uid.
  std::once_flag started_;
  Loop senders_;
};

}  // namespace sluice
