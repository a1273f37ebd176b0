// Exchanges a join token for a certificate, and keeps that in the state folder.
#pragma once

#include <string>

#include <vector>
#include "model/result.h"
#include "net/certificates.h"

namespace sluice {

struct Joining {
  std::string state_folder;
  std::vector<std::string> controllers;
  std::string name;
  std::string token;  // Needed only the first time, or to move to another cluster or role.
};

// Waits for the controller if it has to ask it.
Result<TlsFiles> ObtainCertificate(const Joining& joining);
// For the same key and authority.
Status KeepCertificate(const std::string& folder, const std::string& certificate);

}  // namespace sluice
