#include "noded/join.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "net/rpc.h"
#include "noded/hearsay.h"
#include "os/files.h"
#include "os/process.h"
#include "proto/node.pb.h"

namespace sluice {
namespace {

constexpr const char* kAuthorityFile = "/authority.pem";
constexpr const char* kCertificateFile = "/certificate.pem";
constexpr const char* kKeyFile = "/key.pem";

Result<TlsFiles> Load(const std::string& folder) {
  return TlsFiles{TRY(ReadFile(folder + kAuthorityFile)), TRY(ReadFile(folder + kCertificateFile)),
                  TRY(ReadFile(folder + kKeyFile))};
}

// The key is on disk before the token is spent on it, so that a join that is cut short can be repeated.
Result<std::string> LoadOrMakeKey(const std::string& folder) {
  if (!Exists(folder + kKeyFile)) TRY(ReplaceFile(folder + kKeyFile, MakePrivateKey(), 0600, Flush::kYes));
  return ReadFile(folder + kKeyFile);
}

// Nothing if the controller cannot be reached.
Result<std::optional<TlsFiles>> Ask(const Joining& joining, const std::string& controller, const Token& token,
                                    const std::string& key) {
  const std::optional<std::string> authority = TRY(FetchAuthority(controller, token.fingerprint));
  if (!authority) return std::nullopt;
  pb::JoinRequest request;
  request.set_secret(token.secret);
  request.set_node(joining.name);
  request.set_public_key(PublicKeyOf(key));

  // Never destroyed: gRPC may still post the call's last completions to it.
  static Loop& loop = *[] {
    auto* made = new Loop;
    made->RunOnThreads(1);
    return made;
  }();
  RpcClient client(loop, controller, {.authority = *authority});
  std::promise<std::optional<std::string>> answer;
  loop.Post([&] {
    const ChannelPtr call = client.Open(Method::kJoin);
    call->Write(request.SerializeAsString());
    call->ReadWithin(std::chrono::seconds{60},
                     [&](std::optional<std::string> bytes) { answer.set_value(std::move(bytes)); });
  });
  const std::optional<std::string> bytes = answer.get_future().get();
  pb::JoinReply reply;
  if (!bytes || !reply.ParseFromString(*bytes)) return std::nullopt;
  if (reply.certificate().empty()) {
    return Error{"the controller refused the token: " + reply.error(),
                 "`sluice token` on the head node makes a new one"};
  }
  Hearsay(joining.state_folder).KeepSpread(reply.spread_milliseconds());
  return TlsFiles{*authority, reply.certificate(), key};
}

bool IsCurrent(const TlsFiles& files, const Joining& joining, const std::optional<Token>& token) {
  const Result<NodeIdentity> identity = IdentityIn(files.certificate);
  if (!identity || identity->name != joining.name || LifeOf(files.certificate).until <= Now()) return false;
  return !token || (token->fingerprint == FingerprintOf(files.authority) && token->role == identity->role);
}

}  // namespace

Result<TlsFiles> ObtainCertificate(const Joining& joining) {
  const std::string& folder = joining.state_folder;
  std::optional<Token> token;
  if (!joining.token.empty()) token = TRY(Token::Parse(joining.token));
  if (Result<TlsFiles> kept = Load(folder); kept && IsCurrent(*kept, joining, token)) return kept;
  if (!token) {
    return Error{fmt::format("{} holds no certificate for {} that is still valid", folder, joining.name),
                 "make a token with `sluice token` on the head node, and give it with --token-file"};
  }

  const std::string key = TRY(LoadOrMakeKey(folder));
  for (std::size_t turn = 0;; ++turn) {
    const std::string& controller = joining.controllers[turn % joining.controllers.size()];
    if (const std::optional<TlsFiles> files = TRY(Ask(joining, controller, *token, key))) {
      unlink((folder + kCertificateFile).c_str());  // An old one must never be found beside the new authority.
      TRY(ReplaceFile(folder + kAuthorityFile, files->authority, 0644, Flush::kYes));
      TRY(KeepCertificate(folder, files->certificate));
      return *files;
    }
    if (turn < joining.controllers.size()) spdlog::warn("waiting for the controller at {}", controller);
    std::this_thread::sleep_for(std::chrono::seconds{1});
  }
}

Status KeepCertificate(const std::string& folder, const std::string& certificate) {
  return ReplaceFile(folder + kCertificateFile, certificate, 0644, Flush::kYes);
}

}  // namespace sluice
