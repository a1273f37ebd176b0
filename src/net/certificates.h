// The cluster's certificate authority, and the tokens with which a node first asks it for a certificate.
// Keys and certificates are PEM text. A failure inside OpenSSL is thrown as std::runtime_error.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <span>
#include "model/result.h"
#include "model/times.h"
#include "proto/cluster.pb.h"
#include "proto/store.pb.h"

struct evp_pkey_st;
struct x509_st;

namespace sluice {

// The name in the controller's certificate, whatever its address.
inline constexpr const char* kControllerName = "controller.sluice";

// The name by which one node daemon checks another.
inline std::string ServerNameOf(const std::string& node) { return node + ".node.sluice"; }

struct NodeIdentity {
  pb::Role role;
  std::string name;
  std::uint32_t generation = 0;  // How many revocations there had been when it was certified.
};
// A certificate states it in the URIs "sluice://ROLE/NAME" and "sluice://generation/N".
std::optional<NodeIdentity> IdentityIn(const x509_st& certificate);
Result<NodeIdentity> IdentityIn(const std::string& certificate);
// From when it was issued until it expires.
Interval LifeOf(const std::string& certificate);

struct TlsFiles {
  std::string authority;  // Its certificate.
  std::string certificate;
  std::string private_key;
};

std::string Sha256(std::string_view bytes);
std::string MakePrivateKey();
std::string PublicKeyOf(const std::string& private_key);

pb::Authority MakeAuthority();
TlsFiles MakeControllerFiles(const pb::Authority& authority);
bool IsPublicKey(const std::string& text);
// For the controller's own certificates, whose keys never leave its memory, and for the authority.
inline constexpr Seconds kLongestLifetime = std::chrono::days{20 * 365};
std::string CertifyNode(const pb::Authority& authority, const NodeIdentity& identity, const std::string& public_key,
                        Seconds lifetime = kLongestLifetime);
// For HTTPS at those host names or IP addresses.
TlsFiles MakeWebFiles(const pb::Authority& authority, std::span<const std::string> hosts);

// These two may be used from any thread.
class Signer {
 public:
  explicit Signer(const std::string& private_key);
  std::string Sign(std::string_view bytes) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

class Verifier {
 public:
  explicit Verifier(const std::string& certificate);
  bool Verify(std::string_view bytes, std::string_view signature) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

struct Token {
  static Result<Token> Parse(std::string_view text);
  std::string ToString() const;

  pb::Role role;
  std::string fingerprint;  // Of the authority's certificate, so that the node knows whom it tells the secret.
  std::string secret;
};
std::string FingerprintOf(const std::string& certificate);

// Fetches the authority's certificate from the controller at `address`, believing only the fingerprint.
// Nothing if it does not answer.
Result<std::optional<std::string>> FetchAuthority(const std::string& address, const std::string& fingerprint);

}  // namespace sluice
