#include "net/rpc.h"

#include <future>

#include "net/porch.h"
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

TEST(Rpc, OneHostHasOnlySoManyCallsWithoutACertificate) {
  const TemporaryFolder folder;
  const std::string address = "unix:" + folder.path + "/socket";
  const pb::Authority authority = MakeAuthority();
  static Loop& loop = *new Loop;
  static std::vector<ChannelPtr> held;
  ASSERT_TRUE(ServeRpc(loop, address, MakeControllerFiles(authority), {},
                       [](Method, const std::optional<NodeIdentity>&, const ChannelPtr& channel) {
                         held.emplace_back(channel)->Write("welcome");
                       }));
  loop.RunOnThreads(1);
  static RpcClient& client = *new RpcClient(loop, address, {.authority = authority.certificate()});
  const auto join = [] {
    std::promise<std::string> answer;
    loop.Post([&] {
      const ChannelPtr call = held.emplace_back(client.Open(Method::kJoin));
      call->Write("hello");
      call->Read([&answer, call](const auto& reply) { answer.set_value(reply.value_or(call->failure())); });
    });
    return answer.get_future().get();
  };

  for (int call = 0; call < 28; ++call) ASSERT_EQ(join(), "welcome");
  EXPECT_EQ(join(), "too many are joining from that host");
  loop.Post([] { held.erase(held.begin() + 1); });
  EXPECT_EQ(join(), "welcome");
}

TEST(Rpc, AllOfLoopbackIsOneHost) {
  EXPECT_EQ(HostOfOrigin("ipv4:10.1.2.3:40000"), "10.1.2.3");
  EXPECT_EQ(HostOfOrigin("ipv6:%5Bfe80::1%252%5D:40000"), "fe80::1");
  EXPECT_EQ(HostOfOrigin("ipv4:127.9.9.9:40000"), HostOfOrigin("ipv6:%5B::1%5D:40001"));
}

}  // namespace
}  // namespace sluice
