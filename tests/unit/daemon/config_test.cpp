#include <random>

#include "daemon/config/options.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

Options configured(std::string_view text) {
    Options options;
    apply_config(text, "a.toml", configurable_settings(options));
    return options;
}

TEST(Config, TakesEachKindOfValue) {
    const Options options = configured(
        "period = '1.5ms'\ncpus = [0, '2-3']\npriority = 7\nstrict = true\n"
        "sim_drift_ppm = -2.5\nlog_level = 'error'\ncheckpoint = '2s'");
    EXPECT_EQ(options.measure.period_ns, 1'500'000);
    EXPECT_EQ(options.measure.cpus, (std::vector{0, 2, 3}));
    EXPECT_EQ(options.measure.priority, 7);
    EXPECT_TRUE(options.measure.strict);
    EXPECT_EQ(options.measure.sim_drift_ppm, -2.5);
    EXPECT_EQ(options.log_level, LogLevel::kError);
    EXPECT_EQ(options.store.checkpoint_ns, 2 * kSecond);
}

TEST(Config, ARepeatableSettingGetsEachElement) {
    std::vector<std::string> names;
    const Setting setting{"name", "NAME", "", [&](std::string_view text) { names.emplace_back(text); },
                          Setting::Kind::kValues};
    apply_config("name = ['a,b', 'c']", "a.toml", {setting});
    EXPECT_EQ(names, (std::vector<std::string>{"a,b", "c"}));
}

TEST(Config, ACapturesValuesMayHoldCommas) {
    CaptureOptions options;
    apply_config("[[capture]]\ninterface = 'a,b'\nname = 'c'\nsnaplen = 96\npromiscuous = true", "a.toml", {},
                 {capture_tables(options)});
    const TapOptions& tap = options.captures.at(0).tap;
    EXPECT_EQ(tap.interface, "a,b");
    EXPECT_EQ(tap.snap_length, 96U);
    EXPECT_TRUE(tap.promiscuous);
    // No filter that libpcap accepts is needed to see that all of the text reaches it.
    EXPECT_TRUE(fails_with(
        [&] {
            apply_config("[[capture]]\ninterface = 'a'\nfilter = 'tcp,snaplen=1'", "a.toml", {},
                         {capture_tables(options)});
        },
        "a.toml:1: bad filter"));
}

TEST(Config, TheFirstMistakeInTheFileIsTheOneReported) {
    EXPECT_TRUE(fails_with([] { configured("zeta = 1\nalpha = 2"); }, "a.toml:1: unknown key 'zeta'"));
}

TEST(Config, ADamagedFileIsReadOrRefusedWithItsLine) {
    const std::string_view alphabet = "\"'[]{}=.,#\\\n\r\t -_:+0129eTxz\x80\xc3\xff";
    std::mt19937 random(635);
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string text = "period = \"1ms\"\ncpus = [0, 1] # both\nstrict = true\nsim_drift_ppm = 1.5e1\n";
        for (auto edits = 1 + random() % 4; edits > 0; --edits) {
            text[random() % text.size()] = alphabet[random() % alphabet.size()];
        }
        try {
            configured(text);
        } catch (const Error& error) {
            ++refused;
            const std::string message = error.what();
            ASSERT_TRUE(message.starts_with("a.toml:") && message[7] >= '1' && message[7] <= '9') << message;
        }
    }
    EXPECT_GT(refused, 2000);
}

}  // namespace
}  // namespace bc635::daemon
