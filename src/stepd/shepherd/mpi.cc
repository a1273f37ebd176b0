#include "stepd/shepherd/mpi.h"

namespace sluice {

void Mpi::Receive(const pb::ToStep& message) {
  if (message.has_letter() && message.letter().to() == part_.link.node()) ReadLetter(message.letter());
  if (!message.has_fence()) return;
  pieces_ += message.fence().data();
  if (!message.fence().more()) FenceIsComplete(message.fence().name(), std::exchange(pieces_, {}));
}

void Mpi::Abort(int status) {
  pb::FromStep message;
  message.set_abort(status);
  uplink_.Send(std::move(message));
}

Result<std::unique_ptr<Mpi>> StartMpi(const StepPart& part, Uplink& uplink) {
  if (part.launch().mpi() == pb::TaskLaunch::PMIX) return StartPmixServer(part, uplink);
  return part.launch().mpi() == pb::TaskLaunch::PMI ? MakePmiServer(part, uplink) : nullptr;
}

}  // namespace sluice
