#pragma once

#include <bc635/error.hpp>
#include <bc635/result.hpp>

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// Whether the action throws an Error whose message holds the text.
inline testing::AssertionResult fails_with(const std::function<void()>& action, std::string_view text) {
    try {
        action();
    } catch (const Error& error) {
        const bool found = std::string_view(error.what()).find(text) != std::string_view::npos;
        return (found ? testing::AssertionSuccess() : testing::AssertionFailure()) << error.what();
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

/// One second of a card's run, with two stages.
inline Result card_part(int samples, const std::vector<std::string>& sharers = {}) {
    Result part{.source = "uio", .simulated = false, .started_unix_ns = parse_time("2026-01-31T09:00:00Z")};
    part.duration_ns = kSecond;
    part.conditions = parse_json(R"({"period_ns": 1000000, "alarm": "strobe", "policy": "fifo", "priority": 80,
                                     "kernel": "6.1.0", "slot": "0000:03:01.0"})");
    part.conditions.set("irq", Value::Object{{"number", 20}, {"shared_with", sharers}});
    part.series = {{.stage = "irq", .cpu = 1}, {.stage = "user", .cpu = 1}};
    for (int i = 0; i < samples; ++i) {
        part.series[0].add_sample(6'000);
        part.series[1].add_sample(9'000);
    }
    return part;
}

class InScratchFolder : public testing::Test {
protected:
    void SetUp() override {
        std::string name = std::filesystem::temp_directory_path() / "bc635-XXXXXX";
        ASSERT_NE(mkdtemp(name.data()), nullptr);
        folder_ = name;
    }
    void TearDown() override { std::filesystem::remove_all(folder_); }

    Path folder_;
};

}  // namespace bc635::daemon
