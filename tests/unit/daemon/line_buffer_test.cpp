#include "daemon/control/line_buffer.hpp"

#include <gtest/gtest.h>

#include <random>

namespace bc635::daemon {
namespace {

TEST(LineBuffer, GivesTheSameLinesHoweverTheStreamIsCut) {
    constexpr std::size_t kLongest = 10;
    std::mt19937 random(635);
    for (int round = 0; round < 500; ++round) {
        std::string stream;
        std::vector<std::string> expected;
        for (char letter = 'a'; letter <= 'h'; ++letter) {
            const std::string line(random() % 30, letter);
            stream += line + '\n';
            expected.push_back(line.size() > kLongest ? "too long" : line);
        }
        stream += expected.emplace_back("unended");

        LineBuffer buffer(kLongest);
        std::vector<std::string> lines;
        const auto take_all = [&] {
            while (const auto line = buffer.take()) {
                lines.push_back(line->too_long ? "too long" : line->text);
            }
        };
        for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
            size = 1 + random() % 40;
            buffer.feed(stream.substr(at, size));
            take_all();
        }
        buffer.finish();
        take_all();
        ASSERT_EQ(lines, expected);
    }
}

}  // namespace
}  // namespace bc635::daemon
