#include <atomic>
#include <thread>

#include "driver/transport/sim_transport.hpp"
#include "engine/sources/registry.hpp"
#include "tests/unit/driver/rig.hpp"

namespace bc635::rig {
namespace {

TEST(Sim, TheOwnerSendsCommandsWhileTheSamplerRuns) {
    CardSource source(open_sim_transport({.offset_ns = kHour}), alarm_options("heartbeat", 10 * kMillisecond));
    const std::unique_ptr<AlarmStream> stream = source.open_stream(0);
    Recorder recorder(1, 10 * kMillisecond);
    std::atomic<bool> done = false;
    std::thread sampler([&] {
        stream->start(recorder);
        while (!done) {
            stream->serve_next(recorder);
        }
        stream->stop();
    });
    std::uint64_t samples = 0;
    const std::int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + kMinute;
    for (std::uint8_t dac = 1; samples < 3 && now_ns(CLOCK_MONOTONIC) < deadline_ns; ++dac) {
        source.card().mailbox().send(0x24, {0, dac});
        EXPECT_EQ(source.card().mailbox().request(0x24, 2), (Bytes{0, dac}));
        const Reading reading = source.health().reading.latest();
        EXPECT_NEAR(reading.unix_ns - now_ns(CLOCK_REALTIME), kHour, kMinute);
        samples += recorder.collect().stages[0].count();
    }
    done = true;
    sampler.join();
    EXPECT_GE(samples, 3U);
}

TEST(OpenSource, SaysWhatItCannotOpen) {
    expect_error(Error::Kind::kEnvironment, "--source sim", [] { open_source({.source = "vfio"}); });
    expect_error(Error::Kind::kBadInput, "--device", [] { open_source({.source = "sim", .device = "0000:06:00.0"}); });
    expect_error(Error::Kind::kBadInput, "--sim-offset",
                 [] { open_source({.source = "sim", .sim_offset_ns = -36'500 * kDay}); });
}

}  // namespace
}  // namespace bc635::rig
