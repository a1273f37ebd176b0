// Changes a serialized message a field at a time, so that it stays well-formed.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/dynamic_message.h>

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace sluice {

class MessageMutator {
 public:
  // The project's messages have no reflection, so it needs what `protoc --descriptor_set_out` writes.
  MessageMutator(const std::string& descriptor_set, const std::string& type);

  std::string Mutate(const std::string& bytes, unsigned seed);

 private:
  using Message = google::protobuf::Message;
  using Field = const google::protobuf::FieldDescriptor*;

  std::size_t Below(std::size_t count) { return random_() % count; }
  void Gather(Message& message, std::vector<Message*>& parts);
  // Sets it, or adds to it.
  void Fill(Message& message, Field field);
  std::string Remembered(Field field, const std::string& fresh);
  std::uint64_t Number();

  google::protobuf::DescriptorPool pool_;
  google::protobuf::DynamicMessageFactory factory_;
  const Message* blank_ = nullptr;
  std::map<Field, std::vector<std::string>> seen_;  // Texts and messages of other inputs, to graft into this one.
  std::mt19937_64 random_;
};

}  // namespace sluice
