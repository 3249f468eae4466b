#include <gmock/gmock.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "harness/core/mailbox.h"
#include "harness/core/messages.h"
#include "harness/core/setup.h"

namespace mpsgate::runner {
namespace {

using testing::ElementsAre;

std::mt19937 seeded() {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must repeat
  return std::mt19937(1);
}

TEST(Messages, KeepEveryByteOfTheirText) {
  std::string odd("a\0\xff\n", 4);
  std::string bytes;
  encode(
      Reply(Finished{{Verdict::kFlaky, "cause", odd, "#./.#"}, true}), bytes);
  auto [outcome, printed] = std::get<Finished>(decode_reply(bytes));
  EXPECT_EQ(outcome.verdict, Verdict::kFlaky);
  EXPECT_THAT(
      std::tie(outcome.cause, outcome.detail, outcome.wrong_map),
      testing::FieldsAre("cause", odd, "#./.#"));
  EXPECT_TRUE(printed);
}

TEST(Messages, RefuseEveryTruncation) {
  std::string bytes;
  encode(Reply(Listing{"suite", {"one", "", "three"}}), bytes);
  EXPECT_THAT(
      std::get<Listing>(decode_reply(bytes)).ids,
      ElementsAre("one", "", "three"));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(decode_reply(bytes.substr(0, size)), std::out_of_range)
        << size;
  }
}

TEST(Messages, SurviveRandomDamage) {
  std::string bytes;
  encode(Reply(Listing{"suite", {"one", "two", "three"}}), bytes);
  auto random = seeded();
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    auto damaged = bytes;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      decode_reply(damaged);
    } catch (const std::out_of_range&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Mailbox, DeliversFramesInOrderAcrossManyWraps) {
  int descriptor = Mailbox::create();
  Mailbox* mailbox = Mailbox::map(descriptor);
  close(descriptor);
  auto random = seeded();
  std::vector<std::string> sent;
  std::string stream;
  for (int i = 0; i < 300; ++i) {
    auto size = i == 100 ? 2 * Mailbox::kCapacity : random() % 50'000;
    append_frame(stream, sent.emplace_back(size, static_cast<char>(i)));
  }

  std::thread writer([&] {
    for (std::string_view rest = stream; !rest.empty();) {
      rest.remove_prefix(mailbox->write(rest.substr(0, 70'001)));
    }
  });
  Frames frames;
  std::vector<std::string> received;
  while (received.size() < sent.size()) {
    mailbox->read(frames.input());
    while (auto message = frames.next()) {
      received.emplace_back(*message);
    }
  }
  writer.join();
  Mailbox::unmap(mailbox);
  EXPECT_TRUE(received == sent);
}

TEST(UnknownName, SuggestsOnlyWhatIsClose) {
  std::vector<std::string> known{"add", "linalg_svd", "softmax", "sum"};
  auto said = [&](std::string_view name) {
    return std::string(unknown_name("op", name, known).what());
  };
  EXPECT_EQ(said("sotfmax"), "unknown op 'sotfmax'; did you mean 'softmax'?");
  EXPECT_EQ(said("ADD"), "unknown op 'ADD'; did you mean 'add'?");
  EXPECT_EQ(
      said("zebra"),
      "unknown op 'zebra'; choose from add, linalg_svd, softmax, sum");
  EXPECT_LT(said(std::string(1 << 20, 'x')).size(), 200U);
}

} // namespace
} // namespace mpsgate::runner
