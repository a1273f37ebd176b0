#include "ctld/context.h"

#include <spdlog/spdlog.h>

#include "model/refusal.h"

namespace sluice {

StoreReader& Context::reader() const {
  thread_local StoreReader reader(store_path, &shortcuts);
  return reader;
}

void Context::WorkOn(Loop& loop, ChannelPtr replies, Task work) {
  loop.Post([replies = std::move(replies), work = std::move(work)] { Guard(replies, work); });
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
