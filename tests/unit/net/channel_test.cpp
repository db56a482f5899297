#include "net/channel.h"

#include <gtest/gtest.h>

#include "net/scratch.h"
#include "tests/unit/support/socket_pair.h"

namespace tenantry {
namespace {

/// More than a socket holds, and no two parts alike.
std::string numbered(size_t size) {
  std::string bytes;
  for (size_t number = 0; bytes.size() < size; ++number) bytes += std::to_string(number) + ' ';
  return bytes;
}

std::string receive_until_flushed(SocketPair& pair) {
  std::string bytes = pair.receive();
  while (pair.channel.congested()) {
    pair.channel.flush();
    bytes += pair.receive();
  }
  return bytes;
}

TEST(Channel, AShortReadEmptiesTheSocketAndAnEndFollowsTheLastBytes) {
  SocketPair pair;
  std::vector<char> buffer(Channel::buffer_size);
  pair.send("first");
  EXPECT_EQ(pair.channel.peek(buffer), "first");
  pair.send("second");
  EXPECT_EQ(pair.channel.read(buffer, 5), "first");
  EXPECT_TRUE(pair.channel.readable());
  EXPECT_EQ(pair.channel.read(buffer), "second");
  EXPECT_FALSE(pair.channel.readable());

  pair.send("last");
  pair.hang_up();
  EXPECT_EQ(pair.channel.read(buffer), "last");
  EXPECT_FALSE(pair.channel.ended());
  EXPECT_EQ(pair.channel.read(buffer), "");
  EXPECT_TRUE(pair.channel.ended());
  EXPECT_EQ(pair.channel.fault(), "");
  EXPECT_EQ(pair.channel.bytes_received(), 15U);
}

TEST(Channel, WhatASlowPeerLeavesIsCopiedAndGoesOutInOrder) {
  SocketPair pair;
  std::string scratch = numbered(2'000'000);
  const std::string expected = "head" + scratch + "tail";
  Output output;
  output.bytes() += "head";
  output.borrow(scratch);
  pair.channel.write(output);
  ASSERT_TRUE(pair.channel.congested());
  scratch.assign(scratch.size(), 'X');  // another connection's turn
  pair.channel.write("tail");
  EXPECT_GT(pair.channel.copied_bytes(), 0U);
  EXPECT_TRUE(receive_until_flushed(pair) == expected);
  EXPECT_EQ(pair.channel.copied_bytes(), 0U);
}

TEST(Channel, OwnedBytesAreHeldUntilSentAndNeverCopied) {
  SocketPair pair;
  const std::string expected = numbered(2'000'000);
  auto frame = std::make_shared<const std::string>(expected);
  const std::weak_ptr<const std::string> held = frame;
  {
    Output output;
    output.borrow(*frame, frame);
    pair.channel.write(output);
  }
  frame.reset();
  EXPECT_FALSE(held.expired());
  EXPECT_EQ(pair.channel.copied_bytes(), 0U);
  EXPECT_TRUE(receive_until_flushed(pair) == expected);
  EXPECT_TRUE(held.expired());
}

TEST(Channel, MorePiecesThanOneCallTakesKeepTheirOrder) {
  SocketPair pair;
  const std::string runs = numbered(size_t{300} * 3000);
  std::string expected;
  Output output;
  for (size_t index = 0; index < 300; ++index) {
    const std::string_view run = std::string_view(runs).substr(index * 3000, 3000);
    output.bytes() += '|';
    output.borrow(run);
    expected.append("|").append(run);
  }
  pair.channel.write(output);
  EXPECT_TRUE(receive_until_flushed(pair) == expected);
}

TEST(Channel, APeerThatHasGoneFreesWhatWaitedForIt) {
  SocketPair pair;
  pair.channel.write(numbered(2'000'000));
  pair.hang_up();
  pair.channel.flush();
  EXPECT_TRUE(pair.channel.ended());
  EXPECT_NE(pair.channel.fault(), "");
  EXPECT_FALSE(pair.channel.congested());
}

TEST(Channel, SplicedBytesOfAClosedChannelReachNoOther) {
  SocketPair source;
  {
    SocketPair slow;
    slow.channel.write(numbered(2'000'000));
    source.send("never sent");
    EXPECT_EQ(slow.channel.splice_from(source.channel, 10, true), std::nullopt)
        << "it would overtake the backlog";
    receive_until_flushed(slow);
    while (::send(slow.channel.fd(), "full", 4, 0) > 0) {
    }
    EXPECT_EQ(slow.channel.splice_from(source.channel, 10, true), 10U);
    EXPECT_TRUE(slow.channel.congested());
  }
  SocketPair next;
  source.send("its own");
  EXPECT_EQ(next.channel.splice_from(source.channel, 7, true), 7U);
  EXPECT_EQ(next.receive(), "its own");
}

TEST(Scratch, ALeaseThatEndsInAnExceptionLeavesNothing) {
  Scratch<std::string> scratch;
  const auto fail_half_way = [&] {
    const auto lease = scratch.lease();
    *lease = "secret";
    throw std::bad_alloc();
  };
  EXPECT_THROW(fail_half_way(), std::bad_alloc);
  EXPECT_EQ(*scratch.lease(), "");
}

TEST(Channel, UnderTlsItDoesNotWaitForThePartOfARecordThatItMayHaveRead) {
  SocketPair pair;
  const TlsContext context({}, TlsSide::broker);
  pair.channel.start_tls(std::make_unique<TlsSession>(context, "localhost"));
  const auto mark_for = [&](size_t owed) {
    pair.channel.set_low_water(owed);
    int mark = 0;
    socklen_t size = sizeof mark;
    getsockopt(pair.channel.fd(), SOL_SOCKET, SO_RCVLOWAT, &mark, &size);
    return mark;
  };
  EXPECT_LE(mark_for(100'000), 100'000 - 16'384);
  EXPECT_EQ(mark_for(16'384), 1);
}

}  // namespace
}  // namespace tenantry
