
#include <bc635/error.hpp>

#include <mutex>

#include "driver/card/time_reader.hpp"
#include "driver/clock/card_tracker.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kFeedReadingInterval = 50 * kMillisecond;

class CardFeed final : public ClockFeed {
public:
    CardFeed(std::unique_ptr<Transport> transport, std::int64_t reference_offset_ns)
        : card_(std::move(transport), reference_offset_ns), reader_(card_), tracker_(card_.transport().info()) {
        tracker_.add(reader_.require());
        learn_reference();
        read_card();
        // A second look gives the first idea of the rate.
        card_.transport().clock().sleep(kFeedReadingInterval);
        read_card();
        maintained_raw_ns_ = facts_raw_ns_ = read_raw_ns_;
    }

    ClockModel model() override {
        const std::lock_guard turn(mutex_);
        if (card_.transport().clock().raw_ns() - read_raw_ns_ >= kFeedReadingInterval) {
            read_card();
            maintain();
        }
        return tracker_.model(card_.time_scale_doubts().empty(), now_ns(CLOCK_REALTIME));
    }

private:
    /// The first read after a pause finds the caches cold, so there are two.
    void read_card() {
        for (int read = 0; read < 2; ++read) {
            if (const std::optional<Reading> reading = reader_.read()) {
                tracker_.add(*reading);
            }
        }
        read_raw_ns_ = card_.transport().clock().raw_ns();
    }

    void maintain() {
        if (read_raw_ns_ - maintained_raw_ns_ < kSecond) {
            return;
        }
        maintained_raw_ns_ = read_raw_ns_;
        card_.transport().maintain();
        if (!card_.mailbox().card_present()) {
            facts_raw_ns_ = read_raw_ns_ - kReferenceFactsLife;  // It may come back with other settings.
        } else if (read_raw_ns_ - facts_raw_ns_ >= kReferenceFactsLife) {
            facts_raw_ns_ = read_raw_ns_;
            learn_reference();
        }
    }

    void learn_reference() {
        try {
            card_.refresh_time_scale();
            tracker_.learn(read_reference_facts(card_));
        } catch (const Error&) {
            tracker_.learn({});  // The time goes on, with no claim about UTC.
        }
    }

    std::mutex mutex_;
    Card card_;
    TimeReader reader_;
    CardTracker tracker_;
    std::int64_t read_raw_ns_ = 0;
    std::int64_t maintained_raw_ns_ = 0;
    std::int64_t facts_raw_ns_ = 0;
};

}  // namespace

std::unique_ptr<ClockFeed> open_card_feed(std::unique_ptr<Transport> transport, std::int64_t reference_offset_ns) {
    return std::make_unique<CardFeed>(std::move(transport), reference_offset_ns);
}

}  // namespace bc635
