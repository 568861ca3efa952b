// A model on a clock that the test moves. Offsets and values are spelt out here, not taken from the model.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "driver/model/card_model.hpp"

namespace bc635::model::test {

using Bytes = std::vector<std::uint8_t>;
using Words = std::pair<std::uint32_t, std::uint32_t>;  ///< major, minor

constexpr std::int64_t kUs = 1'000;
constexpr std::int64_t kMs = 1'000'000;
constexpr std::int64_t kS = 1'000'000'000;
constexpr std::int64_t kStart = 1'728'999'930 * kS;  // 2024-10-15 13:45:30

constexpr std::uint32_t kTimeReq = 0x00, kEventReq = 0x04, kUnlock = 0x08, kControl = 0x10, kAck = 0x14, kMask = 0x18,
                        kIntStat = 0x1C, kMinStrobe = 0x20, kMajStrobe = 0x24, kTime0 = 0x30, kEvent0 = 0x38;

struct Rig {
    std::int64_t now;
    CardModel card;

    explicit Rig(const Options& options = {}, std::int64_t start = kStart)
        : now(start), card([this] { return now; }, options) {}

    std::uint32_t read(std::uint32_t offset) { return card.read_register(offset); }
    void write(std::uint32_t offset, std::uint32_t value) { card.write_register(offset, value); }
    Words words(std::uint32_t minor_offset) { return {read(minor_offset + 4), read(minor_offset)}; }

    Words time() {
        write(kTimeReq, 0);
        return words(kTime0);
    }

    /// Returns whether the command has been acknowledged already.
    bool send(const Bytes& command) {
        for (std::uint32_t i = 0; i < command.size(); ++i) {
            card.write_dpram(0x102 + i, command[i]);
        }
        write(kAck, 0x01);
        write(kAck, 0x80);
        return (read(kAck) & 1) != 0;
    }

    Bytes ram(std::uint32_t offset, std::size_t size) {
        Bytes bytes;
        while (bytes.size() < size) {
            bytes.push_back(card.read_dpram(offset++));
        }
        return bytes;
    }

    Bytes ask(std::uint8_t id, std::size_t size) {
        send({0x19, id});
        return ram(0x82, size);
    }

    void strobe(std::uint32_t minor_word, std::uint32_t major_word, std::uint32_t control) {
        write(kMinStrobe, minor_word);
        write(kMajStrobe, major_word);
        write(kControl, control);
        write(kMask, 0x04);
    }

    /// Waits for the line, checks that it rises exactly when predicted, and clears it. Returns the time since kStart.
    std::int64_t take_interrupt() {
        const std::int64_t due = card.next_interrupt_ns().value_or(now);
        now = due - 1;
        EXPECT_FALSE(card.interrupt_line());
        now = due;
        EXPECT_TRUE(card.interrupt_line());
        write(kIntStat, 0x7F);
        return now - kStart;
    }

    SourceTally tally(Source source) { return card.tallies().source(source); }
};

}  // namespace bc635::model::test
