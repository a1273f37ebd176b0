#include "noded/renewal.h"

#include <spdlog/spdlog.h>

#include "net/daemon.h"
#include "noded/join.h"
#include "os/process.h"

namespace sluice {

Renewal::Renewal(Loop& loop, ControllerLink& controller, std::string state_folder, const TlsFiles& files)
    : controller_(controller),
      state_folder_(std::move(state_folder)),
      public_key_(PublicKeyOf(files.private_key)),
      life_(LifeOf(files.certificate)),
      timer_(loop) {
  Wait();
}

// Never at once, or a node whose clock is far ahead would do nothing else.
void Renewal::Wait() {
  constexpr Seconds kLongestUse = std::chrono::days{120};
  constexpr Seconds kLongestSleep = std::chrono::hours{1};
  const Seconds use = std::min((life_.until - life_.from) / 3, kLongestUse);
  const Time due = life_.from + use;
  timer_.After(std::min(std::max(due - Now(), use / 3), kLongestSleep), [this, due] { Now() < due ? Wait() : Ask(); });
}

void Renewal::Ask() {
  pb::JoinRequest request;
  request.set_public_key(public_key_);
  const ChannelPtr call = controller_.Open(Method::kJoin);
  call->Write(request.SerializeAsString());
  call->ReadWithin(Seconds{60}, [this, call](const std::optional<std::string>& bytes) {
    call->Abort();
    pb::JoinReply reply;
    if (!bytes || !reply.ParseFromString(*bytes)) reply.set_error(call->failure());
    const Status kept =
        reply.certificate().empty() ? Error{reply.error()} : KeepCertificate(state_folder_, reply.certificate());
    if (kept) Restart("its certificate has been renewed");
    spdlog::warn("cannot renew its certificate, which expires at {}: {}", FormatTime(life_.until),
                 kept.error().message);
    Wait();
  });
}

}  // namespace sluice
