#include "ctld/backup_stream.h"

#include <fcntl.h>

#include "model/limits.h"
#include "model/refusal.h"
#include "os/fd.h"
#include "os/process.h"
#include "store/backup.h"

namespace sluice {
namespace {

void SendFrom(Context& context, const std::shared_ptr<const Fd>& copy, off_t offset, const ChannelPtr& replies) {
  pb::Reply reply;
  std::string& data = *reply.mutable_backup()->mutable_data();
  data.resize(kMiB);
  const ssize_t size = pread(copy->get(), data.data(), data.size(), offset);
  if (size < 0) return Answer(replies, ReplyWith(Refuse(Refusal::OTHER, SystemError("cannot read the copy"))));
  data.resize(static_cast<std::size_t>(size));
  reply.mutable_backup()->set_total_bytes(static_cast<std::uint64_t>(lseek(copy->get(), 0, SEEK_END)));
  if (size == 0) return Answer(replies, reply);
  reply.set_more(true);
  replies->Write(reply.SerializeAsString(), [=, &context](bool sent) {
    sent ? context.Work(replies, [=, &context] { SendFrom(context, copy, offset + size, replies); }) : replies->Abort();
  });
}

}  // namespace

// The background has one thread, so only one copy has the name at a time.
void SendBackup(Context& context, const ChannelPtr& replies) {
  context.background.Post([&context, replies] {
    const std::string path = context.store_path + ".copy";
    try {
      CopyStore(context.store_path, path, Now());
      SendFrom(context, std::make_shared<const Fd>(open(path.c_str(), O_RDONLY | O_CLOEXEC)), 0, replies);
    } catch (const StoreError& failure) {
      Answer(replies,
             ReplyWith(Refuse(Refusal::OTHER,
                              Error{failure.what(), "the controller needs room for a copy beside its store"})));
    }
    unlink(path.c_str());
  });
}

}  // namespace sluice
