#include "fuzz/message_mutator.h"

#include <google/protobuf/descriptor.pb.h>

#include <array>
#include <limits>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace sluice {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Reflection;

std::string MutateBytes(std::string bytes) {
  constexpr std::size_t kGrowth = 24;
  const std::size_t size = bytes.size();
  bytes.resize(size + kGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

}  // namespace

MessageMutator::MessageMutator(const std::string& descriptor_set, const std::string& type) {
  google::protobuf::FileDescriptorSet files;
  files.ParseFromString(descriptor_set);
  for (const google::protobuf::FileDescriptorProto& file : files.file()) pool_.BuildFile(file);
  blank_ = factory_.GetPrototype(pool_.FindMessageTypeByName(type));
}

// Mostly small, since few large ones are accepted. Then the edges of each width, and times near the simulated clock.
std::uint64_t MessageMutator::Number() {
  constexpr std::uint64_t kNow = 1'800'000'000;
  static constexpr std::array kWidths{8, 16, 20, 31, 32, 62, 63};
  switch (Below(10)) {
    case 0:
      return (std::uint64_t{1} << kWidths.at(Below(kWidths.size()))) - Below(3);
    case 1:
      return Below(2) == 0 ? 0 - Below(3) : random_() >> Below(64);
    case 2:
      return Below(2) == 0 ? kNow - 100 + Below(4000) : std::uint64_t{1} << Below(15);
    default:
      return Below(Below(4) == 0 ? 100 : 5);
  }
}

// Keeps `fresh`, and returns one of those that the field has had.
std::string MessageMutator::Remembered(Field field, const std::string& fresh) {
  constexpr std::size_t kMostKept = 100;
  std::vector<std::string>& seen = seen_[field];
  if (std::ranges::find(seen, fresh) == seen.end())
    (seen.size() < kMostKept ? seen.emplace_back() : seen[Below(kMostKept)]) = fresh;
  return seen[Below(seen.size())];
}

void MessageMutator::Gather(Message& message, std::vector<Message*>& parts) {
  parts.push_back(&message);
  const Reflection& in = *message.GetReflection();
  std::vector<Field> fields;
  in.ListFields(message, &fields);
  for (const Field field : fields) {
    const bool many = field->is_repeated();
    for (int at = 0; at < (many ? in.FieldSize(message, field) : 1); ++at) {
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING)
        Remembered(field, many ? in.GetRepeatedString(message, field, at) : in.GetString(message, field));
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      Message& part = many ? *in.MutableRepeatedMessage(&message, field, at) : *in.MutableMessage(&message, field);
      if (Below(8) == 0) Remembered(field, part.SerializeAsString());
      Gather(part, parts);
    }
  }
}

void MessageMutator::Fill(Message& message, Field field) {
  static constexpr std::array kReals{0.0, 0.5, 1.0, -1.0, 1e30, 1e300, std::numeric_limits<double>::quiet_NaN()};
  const Reflection& in = *message.GetReflection();
  const auto put = [&](auto set, auto add, auto value) {
    (in.*(field->is_repeated() ? add : set))(&message, field, value);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return put(&Reflection::SetInt32, &Reflection::AddInt32, static_cast<std::int32_t>(Number()));
    case FieldDescriptor::CPPTYPE_INT64:
      return put(&Reflection::SetInt64, &Reflection::AddInt64, static_cast<std::int64_t>(Number()));
    case FieldDescriptor::CPPTYPE_UINT32:
      return put(&Reflection::SetUInt32, &Reflection::AddUInt32, static_cast<std::uint32_t>(Number()));
    case FieldDescriptor::CPPTYPE_UINT64:
      return put(&Reflection::SetUInt64, &Reflection::AddUInt64, Number());
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return put(&Reflection::SetDouble, &Reflection::AddDouble, kReals.at(Below(kReals.size())));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return put(&Reflection::SetFloat, &Reflection::AddFloat, static_cast<float>(kReals.at(Below(kReals.size()))));
    case FieldDescriptor::CPPTYPE_BOOL:
      return put(&Reflection::SetBool, &Reflection::AddBool, Below(4) != 0);
    case FieldDescriptor::CPPTYPE_ENUM: {
      const auto values = static_cast<std::size_t>(field->enum_type()->value_count());
      return put(&Reflection::SetEnumValue, &Reflection::AddEnumValue,
                 static_cast<int>(Below(4) == 0 ? Number() : Below(values)));
    }
    case FieldDescriptor::CPPTYPE_STRING: {
      const std::string text = Remembered(field, "");
      return put(&Reflection::SetString, &Reflection::AddString, Below(2) == 0 ? text : MutateBytes(text));
    }
    case FieldDescriptor::CPPTYPE_MESSAGE:
      Message& part = field->is_repeated() ? *in.AddMessage(&message, field) : *in.MutableMessage(&message, field);
      part.ParseFromString(Remembered(field, ""));
  }
}

std::string MessageMutator::Mutate(const std::string& bytes, unsigned seed) {
  random_.seed(seed);
  const std::unique_ptr<Message> whole(blank_->New());
  if (!whole->ParseFromString(bytes)) whole->Clear();
  std::vector<Message*> parts;
  Gather(*whole, parts);

  // A part has its turn as often as it has fields.
  std::vector<std::pair<Message*, Field>> choices;
  const bool only_set = Below(2) == 0 && whole->ByteSizeLong() > 0;
  for (Message* part : parts) {
    std::vector<Field> fields;
    if (only_set) part->GetReflection()->ListFields(*part, &fields);
    for (int at = 0; !only_set && at < part->GetDescriptor()->field_count(); ++at) {
      if (const Field field = part->GetDescriptor()->field(at); field->real_containing_oneof() == nullptr)
        fields.push_back(field);
    }
    for (const Field field : fields) choices.emplace_back(part, field);
  }
  if (choices.empty()) return {};
  const auto [part, field] = choices[Below(choices.size())];
  const Reflection& in = *part->GetReflection();
  const bool removes = only_set && Below(3) == 0;
  if (!removes) Fill(*part, field);
  if (field->is_repeated()) {
    const int last = in.FieldSize(*part, field) - 1;
    if (Below(2) == 0) in.SwapElements(part, field, static_cast<int>(Below(static_cast<std::size_t>(last) + 1)), last);
    if (removes || (last > 0 && Below(3) == 0)) in.RemoveLast(part, field);
  } else if (removes) {
    in.ClearField(part, field);
  }
  return whole->SerializeAsString();
}

}  // namespace sluice
