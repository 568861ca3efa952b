#include "daemon/service/router.hpp"

#include <random>

#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

class Routing : public testing::Test {
protected:
    static constexpr uid_t kOwner = 500;

    Routing() {
        router_.before_queries([this] { collected_ = measured_; });
        router_.add_query("count", "count",
                          [this](const Request&) {
                              cpu_ns_ += cost_ns_;
                              return Value(collected_);
                          },
                          {"more"});
        router_.add("zero", Router::Access::kChange, [this](const Request&, const Respond& respond) {
            measured_ = 0;
            respond(success_line());
        });
    }

    Value ask(std::string_view line, uid_t uid = kOwner) {
        std::vector<ReplyLine> replies;
        router_.handle(line, {.uid = uid}, [&](const ReplyLine& reply) { replies.push_back(reply); });
        EXPECT_EQ(replies.size(), 1U);
        EXPECT_EQ(replies.at(0)->find('\n'), replies.at(0)->size() - 1);
        return parse_json(*replies.at(0));
    }
    std::int64_t count() { return ask(R"({"cmd":"count"})")["count"].as_integer(); }

    std::int64_t now_ns_ = kSecond;
    std::int64_t cpu_ns_ = 0;
    std::int64_t cost_ns_ = 0;
    int measured_ = 1;
    int collected_ = 0;
    Router router_{kOwner, [this](clockid_t clock) { return clock == CLOCK_MONOTONIC ? now_ns_ : cpu_ns_; }};
};

TEST_F(Routing, AReplyIsSharedFor20Milliseconds) {
    EXPECT_EQ(count(), 1);
    measured_ = 2;
    now_ns_ += 19 * kMillisecond;
    EXPECT_EQ(count(), 1);
    now_ns_ += kMillisecond;
    EXPECT_EQ(count(), 2);
}

TEST_F(Routing, ACostlyReplyIsSharedForLonger) {
    cost_ns_ = 100 * kMillisecond;
    EXPECT_EQ(count(), 1);
    measured_ = 2;
    now_ns_ += 500 * kMillisecond;
    EXPECT_EQ(count(), 1);
    now_ns_ += 20 * kMillisecond;
    EXPECT_EQ(count(), 2);
}

TEST_F(Routing, AChangeIsSeenAtOnce) {
    EXPECT_EQ(count(), 1);
    ask(R"({"cmd":"zero"})");
    EXPECT_EQ(count(), 0);
}

TEST_F(Routing, OnlyRootAndTheOwnerMayChangeAnything) {
    EXPECT_EQ(ask(R"({"cmd":"zero"})", kOwner + 1)["error"]["code"], Value("forbidden"));
    EXPECT_EQ(ask(R"({"cmd":"count"})", kOwner + 1)["count"], Value(1));
    EXPECT_EQ(ask(R"({"cmd":"zero"})", kOwner)["ok"], Value(true));
    EXPECT_EQ(ask(R"({"cmd":"zero"})", 0)["ok"], Value(true));
}

TEST_F(Routing, AMemberOfAnotherCommandIsRefusedBeforeAnythingChanges) {
    EXPECT_EQ(ask(R"({"cmd":"zero","more":1})")["error"]["code"], Value("bad_request"));
    EXPECT_EQ(ask(R"({"cmd":"count","more":1})")["count"], Value(1));
}

TEST_F(Routing, EveryDamagedRequestGetsOneLineOfJson) {
    std::mt19937 random(635);
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string line = R"({"cmd":"count","more":[1,-2.5e3,{"a":"\u00e9"},null]})";
        for (auto edits = 1 + random() % 3; edits > 0; --edits) {
            line[random() % line.size()] = static_cast<char>(random());
        }
        const Value reply = ask(line);
        if (!reply["ok"].as_bool()) {
            ++refused;
            ASSERT_EQ(reply["error"]["code"], Value("bad_request")) << line;
        }
    }
    EXPECT_GT(refused, 2000);
}

}  // namespace
}  // namespace bc635::daemon
