#include <bc635/clock.hpp>

#include "engine/clock/feed.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/clock/page_reader.hpp"

namespace bc635 {
namespace {

class PageFeed final : public ClockFeed {
public:
    explicit PageFeed(const Path& run_folder) : clock_(run_folder) {}

    ClockModel model() override {
        ClockModel model;
        if (const int outcome = clock_.native_handle()->reader.model(model); outcome != 0) {
            throw environment_error("cannot read the clock page: {}", page_fault_text(-outcome));
        }
        return model;
    }

private:
    Clock clock_;
};

}  // namespace

std::unique_ptr<ClockFeed> open_page_feed(const Path& run_folder) {
    return std::make_unique<PageFeed>(run_folder);
}

}  // namespace bc635
