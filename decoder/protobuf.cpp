#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/strutil.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wire_format_lite.h>

#include <memory>
#include <stdexcept>

#include "decoder/formats.h"

namespace tenantry::decoder {
namespace {

namespace pb = google::protobuf;

void require(bool holds, const char* why) {
  if (!holds) throw std::runtime_error(why);
}

/// A registry holds either the source, or the descriptor in Base64 as a serializer sent it.
pb::FileDescriptorProto read_file(const Schema& schema) {
  pb::FileDescriptorProto file;
  std::string bytes;
  if (!pb::Base64Unescape(schema.text, &bytes) || !file.ParseFromString(bytes)) {
    file.Clear();
    pb::io::ArrayInputStream source(schema.text.data(), static_cast<int>(schema.text.size()));
    struct Ignore final : pb::io::ErrorCollector {
      void AddError(int /*line*/, int /*column*/, const std::string& /*message*/) override {}
    } errors;
    pb::io::Tokenizer tokens(&source, &errors);
    require(pb::compiler::Parser().Parse(&tokens, &file), "the schema cannot be read");
  }
  file.set_name(schema.name);
  return file;
}

struct Types {
  explicit Types(const std::vector<Schema>& schemas) {
    // Serializers register no reference for confluent/meta.proto and its like.
    pool.AllowUnknownDependencies();
    for (const Schema& schema : schemas) {
      if (pool.FindFileByName(schema.name) != nullptr) continue;
      const pb::FileDescriptorProto file = read_file(schema);
      for (const std::string& import : file.dependency()) add_well_known(import);
      root = pool.BuildFile(file);
      require(root != nullptr, "the schema cannot be read");
    }
  }

  void add_well_known(const std::string& name) {
    const pb::FileDescriptor* known = pb::DescriptorPool::generated_pool()->FindFileByName(name);
    if (known == nullptr || pool.FindFileByName(name) != nullptr) return;
    pb::FileDescriptorProto file;
    known->CopyTo(&file);
    for (const std::string& import : file.dependency()) add_well_known(import);
    pool.BuildFile(file);
  }

  /// The payload starts with the message's place in the file: a count, and an index for each level.
  const pb::Descriptor* take_type(pb::io::CodedInputStream& input) const {
    const auto take = [&] {
      uint32_t coded = 0;
      require(input.ReadVarint32(&coded), "it does not say which message it is");
      return pb::internal::WireFormatLite::ZigZagDecode32(coded);
    };
    const int32_t levels = take();
    const pb::Descriptor* type = nullptr;
    for (int32_t level = 0; level < std::max(levels, 1); ++level) {
      const int32_t index = levels == 0 ? 0 : take();
      require(
          index >= 0 && index < (type != nullptr ? type->nested_type_count() : root->message_type_count()),
          "its schema has no such message");
      type = type != nullptr ? type->nested_type(index) : root->message_type(index);
    }
    return type;
  }

  pb::DescriptorPool pool;
  pb::DynamicMessageFactory factory{&pool};
  const pb::FileDescriptor* root = nullptr;
};

}  // namespace

Decode protobuf_decoder(const std::vector<Schema>& schemas) {
  return [types = std::make_shared<Types>(schemas)](std::string_view payload) {
    pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(payload.data()),
                                   static_cast<int>(payload.size()));
    const std::unique_ptr<pb::Message> message(types->factory.GetPrototype(types->take_type(input))->New());
    require(message->ParseFromCodedStream(&input) && input.ConsumedEntireMessage(),
            "it does not fit its schema");
    // JSON would leave them out unmarked.
    const size_t size = message->ByteSizeLong();
    message->DiscardUnknownFields();
    require(message->ByteSizeLong() == size, "it has fields that its schema and references do not describe");
    pb::util::JsonPrintOptions options;
    options.preserve_proto_field_names = true;
    options.always_print_primitive_fields = true;
    std::string text;
    require(pb::util::MessageToJsonString(*message, &text, options).ok(), "it cannot be written as JSON");
    return text;
  };
}

}  // namespace tenantry::decoder
