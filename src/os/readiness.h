#pragma once

namespace sluice {

// Tells systemd, if it started this daemon, that it now answers: `systemctl start` returns only then.
void AnnounceReadiness();

}  // namespace sluice
