#include "net/rpc.h"

#include <csignal>
#include <future>

#include "net/serving/connection.h"
#include "os/files.h"
#include "os/sockets.h"
#include "support/helpers.h"

namespace sluice {
namespace {

Status Serve(Loop& loop, const std::string& address, const pb::Authority& authority, OnCall on_call) {
  std::signal(SIGPIPE, SIG_IGN);
  return ServeRpc(loop, address, MakeControllerFiles(authority), {}, std::move(on_call));
}

// A server that answers each call with who it takes the caller to be. It lasts as long as the process, like a daemon's.
struct Server {
  explicit Server(std::string where) : address(std::move(where)) {
    EXPECT_TRUE(
        Serve(loop, address, authority, [](Method, const std::optional<NodeIdentity>& peer, const ChannelPtr& channel) {
          channel->WriteLast(peer ? (peer->role == pb::LOGIN ? "login " : "compute ") + peer->name : "a stranger");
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
  ASSERT_TRUE(
      Serve(loop, address, authority, [](Method, const std::optional<NodeIdentity>&, const ChannelPtr& channel) {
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

// A server and a client on one loop, whose channels a test drives from its own thread.
class Calls : public testing::Test {
 protected:
  struct Ends {
    ChannelPtr client;
    ChannelPtr server;
  };

  void SetUp() override {
    ASSERT_TRUE(Serve(loop_, address_, authority_,
                      [this](Method, const auto&, const ChannelPtr& channel) { accepted_.set_value(channel); }));
    loop_.RunOnThreads(1);
  }

  Ends Open() {
    accepted_ = {};
    std::promise<ChannelPtr> opened;
    loop_.Post([&] { opened.set_value(client_.Open(Method::kRelay)); });
    Ends ends{opened.get_future().get()};
    std::future<ChannelPtr> accepted = accepted_.get_future();
    ends.client->Write("hello");
    ends.server = accepted.get();
    EXPECT_EQ(Next(ends.server), "hello");
    return ends;
  }

  static std::optional<std::string> Next(const ChannelPtr& channel) {
    std::promise<std::optional<std::string>> message;
    channel->Read([&](std::optional<std::string> bytes) { message.set_value(std::move(bytes)); });
    return message.get_future().get();
  }

  const TemporaryFolder folder_;
  const std::string address_ = "unix:" + folder_.path + "/socket";
  const pb::Authority authority_ = MakeAuthority();
  const std::string key_ = MakePrivateKey();
  Loop& loop_ = *new Loop;
  RpcClient& client_ =
      *new RpcClient(loop_, address_,
                     {authority_.certificate(), CertifyNode(authority_, {pb::LOGIN, "gate"}, PublicKeyOf(key_)), key_});
  std::promise<ChannelPtr> accepted_;
};

TEST_F(Calls, MessagesOfEverySizeArriveWholeAndInOrderBothWays) {
  const Ends ends = Open();
  std::vector<std::string> messages;
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, 16 * kKiB - 5, 64 * kKiB, kMaxMessageBytes, kKiB})
    messages.emplace_back(size, static_cast<char>('a' + messages.size()));
  for (const auto& [from, to] : {std::pair(ends.client, ends.server), std::pair(ends.server, ends.client)}) {
    for (const std::string& message : messages) from->Write(message);
    for (const std::string& message : messages) EXPECT_TRUE(Next(to) == message) << message.size();
  }
  ends.server->WriteLast("last");
  EXPECT_EQ(Next(ends.client), "last");
  EXPECT_EQ(Next(ends.client), std::nullopt);
  EXPECT_EQ(ends.client->failure(), "");
}

TEST_F(Calls, AMessagePastTheLimitEndsItsCallAlone) {
  const Ends first = Open();
  const Ends second = Open();
  first.client->Write(std::string(Connection::kMostBytesInAMessage + 1, 'x'));
  EXPECT_EQ(Next(first.server), std::nullopt);
  EXPECT_EQ(Next(first.client), std::nullopt);
  EXPECT_EQ(first.client->failure(), "a message is larger than 9437184 bytes");
  second.client->Write("still here");
  EXPECT_EQ(Next(second.server), "still here");
}

TEST_F(Calls, OneThatIsNotReadHoldsBackItsWriterAndNoOtherCall) {
  const Ends stalled = Open();
  const Ends other = Open();
  const auto written = std::make_shared<std::atomic<int>>();
  for (const ChannelPtr& end : {stalled.client, stalled.server}) {
    for (int message = 0; message < 4; ++message)
      end->Write(std::string(kMaxMessageBytes, 'x'), [written](bool sent) { *written += sent ? 1 : 0; });
  }
  for (int round = 0; round < 20; ++round) {
    other.client->Write(std::string(kMiB, 'y'));
    other.server->Write(Next(other.server).value_or(""));
    ASSERT_EQ(Next(other.client).value_or("").size(), kMiB);
  }
  EXPECT_EQ(*written, 0);
}

TEST_F(Calls, EitherEndLearnsThatTheOtherHasGone) {
  const Ends by_client = Open();
  by_client.client->Abort();
  EXPECT_EQ(Next(by_client.server), std::nullopt);

  const Ends by_server = Open();
  by_server.server->Abort();
  EXPECT_EQ(Next(by_server.client), std::nullopt);

  Ends dropped = Open();
  accepted_ = {};
  dropped.server.reset();
  EXPECT_EQ(Next(dropped.client), std::nullopt);
}

TEST_F(Calls, WhatIsNotTlsIsHungUpOn) {
  const Fd stranger = ConnectTo(folder_.path + "/socket");
  ASSERT_TRUE(WriteAll(stranger.get(), "GET / HTTP/1.1\r\n\r\n"));
  EXPECT_FALSE(ReceiveFrame(stranger.get(), kKiB));
  Open();
}

TEST(Inbox, GivesTheSameMessagesHoweverTheyAreCutAndCreditsEachByteOnce) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    std::vector<std::string> sent;
    std::string stream;
    for (unsigned count = dice.Below(20); count > 0; --count)
      stream += WithGrpcPrefix(sent.emplace_back(dice.Jumble({"a", std::string(1, '\0'), std::string(300, 'b')}, 3)));
    Inbox inbox;
    std::vector<std::string> taken;
    std::size_t added = 0;
    std::size_t credit = 0;
    while (taken.size() < sent.size()) {
      const std::string piece = stream.substr(added, dice.Below(2) * dice.Below(700));
      inbox.Add(piece);
      added += piece.size();
      ASSERT_EQ(inbox.TakeCredit(), 0) << "nothing has been asked for";
      const std::optional<std::string> message = *inbox.Take(kKiB);
      if (message) taken.push_back(*message);
      credit += inbox.TakeCredit();
      ASSERT_TRUE(message ? credit <= added : credit == added) << seed;
    }
    EXPECT_EQ(taken, sent) << seed;
    EXPECT_EQ(credit, stream.size()) << seed;
  }
}

TEST(Inbox, RefusesByThePrefixAlone) {
  Inbox large;
  large.Add(WithGrpcPrefix(std::string(11, 'x')).substr(0, 5));
  EXPECT_EQ(ErrorOf(large.Take(10)), "a message is larger than 10 bytes");
  Inbox compressed;
  compressed.Add(std::string("\1\0\0\0\1", 5));
  EXPECT_EQ(ErrorOf(compressed.Take(10)), "a message is compressed");
}

}  // namespace
}  // namespace sluice
