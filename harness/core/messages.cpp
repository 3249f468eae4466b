#include "harness/core/messages.h"

#include <boost/pfr/core.hpp>
#include <cereal/cereal.hpp>
#include <cereal/types/complex.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <stdexcept>
#include <type_traits>

namespace mpsgate::core {
namespace {

// cereal's own binary archives need a stream for each message, and allocate
// whatever size a damaged message claims. These two work on a string.
struct MessageWriter : cereal::OutputArchive<MessageWriter> {
  explicit MessageWriter(std::string& to) : OutputArchive(this), bytes(to) {}

  void transfer(const void* data, std::size_t size) {
    bytes.append(static_cast<const char*>(data), size);
  }

  std::string& bytes;
};

struct MessageReader : cereal::InputArchive<MessageReader> {
  explicit MessageReader(std::string_view from)
      : InputArchive(this), bytes(from) {}

  void transfer(void* data, std::size_t size) {
    bytes.copy(static_cast<char*>(data), size);
    bytes = bytes.substr(size); // throws past the end
  }

  std::string_view bytes;
};

template <class Archive, class T>
  requires std::is_arithmetic_v<T>
void serialize(Archive& archive, T& number) {
  archive.transfer(&number, sizeof number);
}

template <class Archive, class T>
void serialize(Archive& archive, cereal::BinaryData<T>& binary) {
  archive.transfer(binary.data, binary.size);
}

template <class Archive, class T>
void serialize(Archive& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}

template <class Archive, class T>
void serialize(Archive& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
  if (Archive::is_loading::value && tag.size > archive.bytes.size()) {
    throw std::out_of_range("[decode] a size exceeds its message");
  }
}

template <class Archive, class T>
  requires std::is_aggregate_v<T> &&
    (!requires(T value, Archive archive) { value.serialize(archive); })
void serialize(Archive& archive, T& value) {
  boost::pfr::for_each_field(value, [&](auto& field) { archive(field); });
}

template <class Message>
Message decode(std::string_view bytes) {
  Message message;
  try {
    MessageReader{bytes}(message);
  } catch (const cereal::Exception& error) {
    throw std::out_of_range(error.what());
  }
  return message;
}

} // namespace

void encode(const Request& request, std::string& bytes) {
  bytes.clear();
  MessageWriter{bytes}(request);
}

void encode(const Reply& reply, std::string& bytes) {
  bytes.clear();
  MessageWriter{bytes}(reply);
}

Request decode_request(std::string_view bytes) {
  return decode<Request>(bytes);
}

Reply decode_reply(std::string_view bytes) {
  return decode<Reply>(bytes);
}

} // namespace mpsgate::core

CEREAL_SETUP_ARCHIVE_TRAITS(
    mpsgate::core::MessageReader,
    mpsgate::core::MessageWriter)
