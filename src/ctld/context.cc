#include "ctld/context.h"

#include <spdlog/spdlog.h>

#include <future>

#include "model/refusal.h"

namespace sluice {

StoreReader& Context::reader() const {
  thread_local StoreReader reader(store_path, &shortcuts);
  return reader;
}

void Context::WorkWithin(Rations& rations, ChannelPtr replies, Task work) {
  const std::uint32_t uid = replies->user();
  rations.Post(uid, [replies = std::move(replies), work = std::move(work)] { Guard(replies, work); });
}

void Context::Report(const ChannelPtr& replies, std::function<pb::Reply()> make) {
  WorkWithin(of_reports_, replies, [this, replies, make = std::move(make)] {
    const auto has_hung_up = std::make_shared<std::promise<bool>>();
    io.Post([=] { has_hung_up->set_value(replies->HasHungUp()); });
    has_hung_up->get_future().get() ? replies->Abort() : Answer(replies, make());
  });
}

void Context::Guard(const ChannelPtr& replies, const Task& work) {
  try {
    work();
  } catch (const StoreError& failure) {
    spdlog::error("cannot read the store: {}", failure.what());
    Answer(replies,
           ReplyWith(Refuse(Refusal::OTHER, fmt::format("the controller cannot read its store: {}", failure.what()))));
  }
}

void Answer(const ChannelPtr& replies, const pb::Reply& reply) { replies->WriteLast(reply.SerializeAsString()); }

}  // namespace sluice
