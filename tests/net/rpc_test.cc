#include "net/rpc.h"

#include <future>

#include "support/helpers.h"

namespace sluice {
namespace {

// A server that answers each call with who it takes the caller to be. It lasts as long as the process, like a daemon's.
struct Server {
  explicit Server(std::string where) : address(std::move(where)) {
    EXPECT_TRUE(ServeRpc(loop, address, MakeControllerFiles(authority), {},
                         [](Method, const std::optional<NodeIdentity>& peer, const ChannelPtr& channel) {
                           channel->WriteLast(peer ? (peer->role == pb::LOGIN ? "login " : "compute ") + peer->name
                                                   : "a stranger");
                         }));
    loop.RunOnThreads(1);
  }

  std::string Call(Method method, const TlsFiles& files) {
    RpcClient client(loop, address, files);
    std::promise<std::string> answer;
    loop.Post([&] {
      const ChannelPtr call = client.Open(method);
      call->Write("hello");
      call->Read(
          [&answer](const std::optional<std::string>& reply) { answer.set_value(reply.value_or("turned away")); });
    });
    return answer.get_future().get();
  }

  Loop loop;
  pb::Authority authority = MakeAuthority();
  std::string address;
};

TEST(Rpc, OnlyACertificateFromThisClusterSaysWhoIsCalling) {
  const TemporaryFolder folder;
  static Server& server = *new Server("unix:" + folder.path + "/socket");
  const std::string& trusted = server.authority.certificate();
  const std::string key = MakePrivateKey();
  const auto certified_by = [&](const pb::Authority& authority) {
    return CertifyNode(authority, {pb::LOGIN, "gate"}, PublicKeyOf(key));
  };

  EXPECT_EQ(server.Call(Method::kRelay, {trusted, certified_by(server.authority), key}), "login gate");
  EXPECT_EQ(server.Call(Method::kJoin, {trusted, "", ""}), "a stranger");
  for (const Method method : {Method::kSession, Method::kRelay}) {
    EXPECT_EQ(server.Call(method, {trusted, "", ""}), "turned away");
    EXPECT_EQ(server.Call(method, {trusted, certified_by(MakeAuthority()), key}), "turned away");
  }
  EXPECT_EQ(server.Call(Method::kJoin, {MakeAuthority().certificate(), "", ""}), "turned away");

  EXPECT_EQ(*FetchAuthority(server.address, FingerprintOf(trusted)), trusted);
  EXPECT_THAT(ErrorOf(FetchAuthority(server.address, "another")), HasSubstr("not the one that made this token"));
}

}  // namespace
}  // namespace sluice
