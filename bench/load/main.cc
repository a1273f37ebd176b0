// Usage: load-generator FOLDER ADDRESS
// Puts load on the controller whose store and socket are in FOLDER. bench/scale gives it orders, a line each, and
// each is answered by a line of counts.
#include <fmt/core.h>

#include <future>
#include <iostream>
#include <sstream>

#include "load/crowd.h"
#include "load/fleet.h"
#include "net/daemon.h"
#include "os/files.h"
#include "proto/store.pb.h"
#include "store/sqlite.h"

namespace sluice {
namespace {

class Generator {
 public:
  Generator(const std::string& folder, std::string address)
      : folder_(folder), address_(std::move(address)), crowd_(loop_, workload_, folder + "/ctld.sock") {
    loop_.RunOnThreads(1);
  }

  std::string Answer(const std::string& line) {
    std::promise<std::string> counts;
    loop_.Post([&] {
      Obey(std::istringstream(line));
      counts.set_value(fmt::format(
          R"({{"submitted": {}, "refused": {}, "connected": {}, "failed_connections": {}, "busy_cores": {}}})",
          submitted_, crowd_.refusals(), fleet_.connected(), fleet_.failed_connections(), fleet_.busy_cores()));
    });
    return counts.get_future().get();
  }

 private:
  void Obey(std::istringstream words) {
    constexpr int kFillers = 64;
    std::string order;
    int count = 0;
    words >> order >> count;
    if (order == "node") {
      for (std::string name; words >> name;) fleet_.Add(address_, FilesOf(name), Seconds{count});
    } else if (order == "fill") {
      crowd_.Submit(kFillers, kUsers, [=, this](const Task& next) { ++submitted_ < count ? next() : crowd_.Stop(); });
    } else if (order == "churn") {  // A job ends for each that is taken, so the queue keeps its depth.
      crowd_.Submit(count, kUsers - 1, [this](Task next) { ++submitted_, fleet_.EndAJob(std::move(next)); });
    } else if (order == "poll") {
      crowd_.Poll(static_cast<unsigned>(count));
      crowd_.ListTheQueue();
      crowd_.Stall();
    } else if (order == "flood") {
      std::string command;
      std::getline(words >> std::ws, command);
      // Its first job tells it which ids there are.
      crowd_.Submit(1, 1, [=, this](const Task&) { crowd_.Flood(count, command); });
    } else if (order == "stop") {
      crowd_.Stop();
    }
  }

  // Signed with the key in the store, and kept, since joining is not what is measured.
  TlsFiles FilesOf(const std::string& node) {
    if (authority_.certificate().empty()) {
      Database store(folder_ + "/store.db", Database::Access::kRead);
      Rows rows = store.Query("SELECT value FROM records WHERE kind = ?", pb::Record::AUTHORITY);
      if (rows.Next()) authority_ = rows.Parse<pb::Authority>(0);
      key_ = Kept("key", MakePrivateKey);
      public_key_ = PublicKeyOf(key_);
    }
    return {authority_.certificate(),
            Kept(node,
                 [&] {
                   return CertifyNode(authority_, {pb::COMPUTE, node}, public_key_);
                 }),
            key_};
  }

  std::string Kept(const std::string& name, const std::function<std::string()>& make) const {
    const std::string path = fmt::format("{}/certificates/{}", folder_, name);
    if (Result<std::string> kept = ReadFile(path)) return *kept;
    std::string made = make();
    if (const Status written = ReplaceFile(path, made, 0600, Flush::kNo); !written) Die(written.error());
    return made;
  }

  const std::string folder_;
  const std::string address_;
  Loop loop_;
  Workload workload_;
  Fleet fleet_{loop_, workload_};
  Crowd crowd_;
  pb::Authority authority_;
  std::string key_;
  std::string public_key_;
  int submitted_ = 0;
};

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  sluice::RunDaemon([=]() -> sluice::Status {
    if (argc != 3) return sluice::Error{"usage: load-generator FOLDER ADDRESS"};
    sluice::Generator generator(argv[1], argv[2]);
    for (std::string line; std::getline(std::cin, line);) std::cout << generator.Answer(line) << std::endl;
    _exit(0);  // gRPC's threads are not made to be unwound.
  });
}
