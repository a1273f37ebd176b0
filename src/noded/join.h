// Exchanges a join token for a certificate, and keeps that in the state folder.
#pragma once

#include <string>

#include "model/result.h"
#include "net/certificates.h"

namespace sluice {

struct Joining {
  std::string state_folder;
  std::string controller;
  std::string name;
  std::string token;  // Needed only the first time, or to move to another cluster or role.
};

// Waits for the controller if it has to ask it.
Result<TlsFiles> ObtainCertificate(const Joining& joining);

}  // namespace sluice
