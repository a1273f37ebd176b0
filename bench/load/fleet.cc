#include "load/fleet.h"

#include <ctime>

namespace sluice {

void Fleet::Add(const std::string& address, const TlsFiles& files, Seconds spread) {
  Connect(nodes_.emplace_back(*this, address, files, spread));
}

void Fleet::Connect(Member& node) {
  pb::NodeMessage message;
  pb::Hello& hello = *message.mutable_hello();
  hello.set_incarnation("played");
  for (const auto& [job, cores] : node.running) hello.add_running()->set_job(job);
  for (const auto& [job, end] : node.ended) *hello.add_ended() = end;
  node.session = node.controller.Open(Method::kSession);
  node.session->Write(message.SerializeAsString());
  Listen(node);
}

void Fleet::Hasten(Member& node) {
  if (!node.session) node.pause.After(Seconds{0}, [this, &node] { Connect(node); });
}

void Fleet::Listen(Member& node) {
  node.session->Read([this, &node](const std::optional<std::string>& bytes) {
    pb::ControllerMessage message;
    if (!bytes || !message.ParseFromString(*bytes)) return Reconnect(node);
    if (!std::exchange(node.is_connected, true)) ++connected_;
    node.failures = 0;
    for (const pb::Order& order : message.orders()) Obey(node, order);
    EndThoseAwaited();
    Listen(node);
  });
}

void Fleet::Reconnect(Member& node) {
  std::exchange(node.is_connected, false) ? --connected_ : ++failed_connections_;
  std::exchange(node.session, nullptr)->Abort();
  node.pause.After(node.controller.PauseAfter(node.failures++), [this, &node] { Connect(node); });
}

void Fleet::Obey(Member& node, const pb::Order& order) {
  const std::uint32_t job = order.id().job();
  if (order.has_forget()) node.ended.erase(job);
  if (order.has_terminate()) End(node, job, true);
  if (!order.has_launch() || node.running.contains(job) || node.ended.contains(job)) return;
  const pb::Launch& launch = order.launch();
  busy_cores_ += node.running[job] = launch.job().allocation().shares(static_cast<int>(launch.share())).cpus();
  if (launch.share() == 0) scripts_.emplace_back(&node, job);
}

void Fleet::End(Member& node, std::uint32_t job, bool terminated) {
  if (node.ended.contains(job)) return;
  if (const auto running = node.running.extract(job)) busy_cores_ -= running.mapped();
  pb::AttemptEnd& end = node.ended[job];
  end.mutable_id()->set_job(job);
  end.set_end_time(std::time(nullptr));
  end.set_terminated(terminated);
  end.mutable_usage()->set_user_cpu_microseconds(dice_.Below(1'000'000'000));
  end.mutable_usage()->set_peak_memory_bytes(dice_.Below(1'000'000'000));
  end.mutable_usage()->set_summed_memory_bytes(end.usage().peak_memory_bytes());
  *end.mutable_script_usage() = end.usage();
  pb::NodeMessage message;
  *message.add_ended() = end;
  if (node.session) node.session->Write(message.SerializeAsString());
}

void Fleet::EndAJob(Task then) {
  awaiting_ends_.push_back(std::move(then));
  EndThoseAwaited();
}

void Fleet::EndThoseAwaited() {
  while (!awaiting_ends_.empty() && !scripts_.empty()) {
    std::swap(scripts_[dice_.Below(scripts_.size())], scripts_.back());
    const auto [node, job] = scripts_.back();
    scripts_.pop_back();
    if (!node->running.contains(job)) continue;
    End(*node, job, false);
    const Task then = std::move(awaiting_ends_.front());
    awaiting_ends_.pop_front();
    then();
  }
}

}  // namespace sluice
