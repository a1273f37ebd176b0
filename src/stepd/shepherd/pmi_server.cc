// PMI versions 1 and 2, on a socket that each task inherits. The task's first request chooses the version.
#include <sys/socket.h>

#include <array>
#include <deque>

#include "model/limits.h"
#include "model/step.h"
#include "model/text.h"
#include "stepd/job_user.h"
#include "stepd/shepherd/mpi.h"
#include "stepd/shepherd/pmi_wire.h"

namespace sluice {
namespace {

class PmiServer : public Mpi {
 public:
  PmiServer(const StepPart& part, Uplink& uplink) : Mpi(part, uplink) {
    values_["PMI_process_mapping"] = ProcessMapping(part.step());
    values_["universeSize"] = size_;
  }

  Status Admit(TaskSetup& task) override {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return SystemError("cannot make a socket for PMI");
    clients_.push_back({.socket = Fd(ends[0]), .rank = task.rank});
    task.inherited = Fd(ends[1]);
    task.variables = {{"PMI_FD", std::to_string(ends[1])},
                      {"PMI_RANK", std::to_string(task.rank)},
                      {"PMI_SIZE", size_},
                      {"PMI_JOBID", name_}};
    return Ok{};
  }

  void Prepare(Poller& poller) override {
    for (Client& client : clients_) {
      if (client.socket) poller.Watch(client.socket.get(), POLLIN, [this, &client] { Hear(client); });
    }
  }

 private:
  struct Client {
    Fd socket;
    std::uint32_t rank;
    int version = 1;
    std::string incoming;
    PmiRequest request;  // The one that is being answered.
    bool at_fence = false;
    bool awaits_attribute = false;
  };

  void Hear(Client& client) {
    std::array<char, 16 * kKiB> buffer;
    const ssize_t got = read(client.socket.get(), buffer.data(), buffer.size());
    if (got <= 0) return void(client.socket = Fd());
    client.incoming.append(buffer.data(), static_cast<std::size_t>(got));
    while (true) {
      Result<std::optional<PmiRequest>> request = TakePmiRequest(client.incoming, client.version);
      if (!request) uplink_.Remark(ErrorLine(request.error().message));
      if (!request) client.socket = Fd();
      if (!request || !*request) return;
      client.request = **std::move(request);
      client.version == 1 ? ServeVersion1(client) : ServeVersion2(client);
    }
  }

  static void Reply(Client& client, const std::string& command, PmiReply fields = {}, bool succeeded = true) {
    fields.insert(fields.begin(), {{"cmd", command}, {"rc", succeeded ? "0" : "1"}});
    if (client.request.contains("thrid")) fields.emplace_back("thrid", client.request["thrid"]);
    const std::string bytes = FormatPmiReply(fields, client.version);
    send(client.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  void ServeVersion1(Client& client) {
    PmiRequest& request = client.request;
    const std::string command = request["cmd"];
    if (command == "init") {
      const bool second = request["pmi_version"] == "2";
      Reply(client, "response_to_init", {{"pmi_version", second ? "2" : "1"}, {"pmi_subversion", second ? "0" : "1"}});
      client.version = second ? 2 : 1;
      return;
    }
    if (command == "get_maxes")
      return Reply(client, "maxes", {{"kvsname_max", "256"}, {"keylen_max", "64"}, {"vallen_max", "1024"}});
    if (command == "get_appnum") return Reply(client, "appnum", {{"appnum", "-1"}});
    if (command == "get_universe_size") return Reply(client, "universe_size", {{"size", size_}});
    if (command == "get_my_kvsname") return Reply(client, "my_kvsname", {{"kvsname", name_}});
    if (command == "put") return Put(client, "put_result");
    if (command == "barrier_in") return EnterFence(client);
    if (command == "finalize") return Reply(client, "finalize_ack");
    if (command == "abort") return Abort(ParseNumber<int>(request["exitcode"]).value_or(1));
    const auto found = values_.find(request["key"]);
    if (command == "get" && found != values_.end()) return Reply(client, "get_result", {{"value", found->second}});
    Reply(client, command + "_result", {{"msg", command == "get" ? "key_not_found" : "not_supported"}}, false);
  }

  void ServeVersion2(Client& client) {
    PmiRequest& request = client.request;
    const std::string command = request["cmd"];
    const std::string response = command + "-response";
    if (command == "fullinit") {
      return Reply(client, response,
                   {{"pmi-version", "2"},
                    {"pmi-subversion", "0"},
                    {"rank", std::to_string(client.rank)},
                    {"size", size_},
                    {"appnum", "-1"},
                    {"debugged", "FALSE"},
                    {"pmiverbose", "FALSE"}});
    }
    if (command == "job-getid") return Reply(client, response, {{"jobid", name_}});
    if (command == "kvs-put") return Put(client, response);
    if (command == "kvs-fence") return EnterFence(client);
    if (command == "kvs-get" || command == "info-getjobattr") return ReplyFrom(values_, client);
    if (command == "finalize") return Reply(client, response);
    if (command == "abort") return Abort(1);
    if (command == "info-putnodeattr") {
      node_attributes_[request["key"]] = request["value"];
      Reply(client, response);
    } else if (command == "info-getnodeattr") {
      client.awaits_attribute = true;
    } else {
      return Reply(client, response, {{"errmsg", "not supported"}}, false);
    }
    for (Client& waiter : clients_) {
      if (!waiter.awaits_attribute ||
          (Upper(waiter.request["wait"]) == "TRUE" && !node_attributes_.contains(waiter.request["key"])))
        continue;
      waiter.awaits_attribute = false;
      ReplyFrom(node_attributes_, waiter);
    }
  }

  static void ReplyFrom(const Environment& values, Client& client) {
    const auto found = values.find(client.request["key"]);
    Reply(client, client.request["cmd"] + "-response",
          found == values.end() ? PmiReply{{"found", "FALSE"}} : PmiReply{{"found", "TRUE"}, {"value", found->second}});
  }

  void Put(Client& client, const std::string& response) {
    fresh_[client.request["key"]] = values_[client.request["key"]] = client.request["value"];
    Reply(client, response);
  }

  void EnterFence(Client& client) {
    client.at_fence = true;
    if (!std::ranges::all_of(clients_, &Client::at_fence)) return;
    uplink_.SendFence("pmi", static_cast<std::uint32_t>(part_.step().shares_size()),
                      PackEnvironment(std::exchange(fresh_, {})));
  }

  void FenceIsComplete(const std::string& /*name*/, std::string data) override {
    for (auto& [key, value] : UnpackEnvironment(data)) values_[key] = std::move(value);
    for (Client& client : clients_) {
      client.at_fence = false;
      Reply(client, client.version == 1 ? "barrier_out" : "kvs-fence-response");
    }
  }

  const std::string name_ = WorldName(part_.step());
  const std::string size_ = std::to_string(part_.step().tasks());
  std::deque<Client> clients_;
  Environment values_;
  Environment fresh_;  // Put on this node since the last fence.
  Environment node_attributes_;
};

}  // namespace

std::unique_ptr<Mpi> MakePmiServer(const StepPart& part, Uplink& uplink) {
  return std::make_unique<PmiServer>(part, uplink);
}

}  // namespace sluice
