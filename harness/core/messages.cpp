#include "harness/core/messages.h"

#include <stdexcept>
#include <type_traits>

namespace mpsgate::core {
namespace {

template <class T, class... Options>
constexpr bool kIsOneOf =
    (std::is_same_v<std::remove_const_t<T>, Options> || ...);

// Hands each field to `visit`. A structured binding stops compiling when its
// struct gains a field, so none can be forgotten here.
template <class T, class Visit>
void visit_fields(T& value, Visit& visit) {
  if constexpr (
      kIsOneOf<
          T, Loaded, Refused, Names, ListGroups, ListCases, ListOps,
          SwitchFaults>) {
    auto& [a] = value;
    visit(a);
  } else if constexpr (kIsOneOf<T, Listing, Opened, Finished, RunListed>) {
    auto& [a, b] = value;
    visit(a, b);
  } else if constexpr (kIsOneOf<T, ShrinkCase>) {
    visit(value.id);
  } else if constexpr (
      kIsOneOf<
          T, Source, SuiteFacts, Started, Ahead, WriteScripts, ShrinkStep,
          Written>) {
    auto& [a, b, c] = value;
    visit(a, b, c);
  } else if constexpr (kIsOneOf<T, Outcome>) {
    auto& [a, b, c, d, e] = value;
    visit(a, b, c, d, e);
  } else if constexpr (kIsOneOf<T, Runner>) {
    // The supervisor fills in the rest.
    visit(value.device, value.chip, value.gpu_family, value.os, value.torch);
    visit(value.is_virtual, value.simulated, value.source, value.build);
  } else {
    static_assert(kIsOneOf<T, Setup>);
    auto& [a, b, c, d, e, f, g, h, i, j, k, l] = value;
    visit(a, b, c, d, e, f, g, h, i, j, k, l);
  }
}

template <class T>
concept Sequence = requires(T sequence) { sequence.resize(0); };

struct Encoder {
  std::string& bytes;

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      put(value.size());
      bytes += value;
    } else if constexpr (Sequence<T>) {
      put(value.size());
      for (const auto& element : value) {
        put(element);
      }
    } else {
      visit_fields(value, *this);
    }
  }
};

struct Decoder {
  std::string_view bytes;

  template <class... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  std::string_view take(std::size_t size) {
    auto taken = bytes.substr(0, size);
    bytes = bytes.substr(size); // throws past the end
    return taken;
  }

  std::size_t take_size() {
    std::size_t size = 0;
    get(size);
    if (size > bytes.size()) {
      throw std::out_of_range("[decode] a size exceeds its message");
    }
    return size;
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = take(take_size());
    } else if constexpr (Sequence<T>) {
      value.resize(take_size());
      for (auto& element : value) {
        get(element);
      }
    } else {
      visit_fields(value, *this);
    }
  }
};

template <class Message>
void encode_message(const Message& message, std::string& bytes) {
  bytes.assign(1, static_cast<char>(message.index()));
  std::visit(Encoder{bytes}, message);
}

template <class Message, std::size_t Kind = 0>
Message decode_message(std::string_view bytes) {
  if constexpr (Kind == std::variant_size_v<Message>) {
    throw std::out_of_range("[decode] unknown kind of message");
  } else if (bytes.at(0) == static_cast<char>(Kind)) {
    Message message(std::in_place_index<Kind>);
    Decoder{bytes.substr(1)}(std::get<Kind>(message));
    return message;
  } else {
    return decode_message<Message, Kind + 1>(bytes);
  }
}

} // namespace

void encode(const Request& request, std::string& bytes) {
  encode_message(request, bytes);
}

void encode(const Reply& reply, std::string& bytes) {
  encode_message(reply, bytes);
}

Request decode_request(std::string_view bytes) {
  return decode_message<Request>(bytes);
}

Reply decode_reply(std::string_view bytes) {
  return decode_message<Reply>(bytes);
}

} // namespace mpsgate::core
