#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/capture/capture_service.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

bool enter_private_network() {
    if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
        return false;
    }
    ifreq loopback{{"lo"}};
    loopback.ifr_flags = IFF_UP;
    return ioctl(Fd(socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &loopback) == 0;
}

using CaptureReload = InScratchFolder;

TEST_F(CaptureReload, LeavesUnchangedCapturesRunning) {
    if (!enter_private_network()) {
        GTEST_SKIP() << "no network namespace can be made";
    }
    EventLoop loop;
    Router router(0);
    router.add_query("histogram", "result", [](const Request&) { return Value(); });
    Worker worker(loop);
    const Folders folders{folder_, folder_};
    const auto options = [](const std::vector<std::string>& texts) {
        CaptureOptions made;
        std::ranges::transform(texts, std::back_inserter(made.captures), parse_capture);
        return made;
    };
    CaptureService service(
        {loop, router, worker, folders}, options({"lo,name=kept", "lo,name=gone", "lo,name=changed"}),
        CaptureService::IfMissing::kFail, now_ns(CLOCK_REALTIME), [](const Gap&) {},
        [](const Path&) { return open_host_feed(); });
    // Each start of a capture makes a file with the next number.
    const auto files = [&] {
        Value status;
        service.add_status(status);
        std::vector<std::string> names;
        for (const auto& [name, capture] : status["captures"].members()) {
            names.push_back(Path(capture["file"].as_string()).filename().native().substr(0, name.size() + 9));
        }
        return names;
    };

    service.reconfigure(options({"lo,name=kept", "lo,name=changed,snaplen=64", "lo,name=new"}));
    const std::vector<std::string> expected{"kept-00000001", "changed-00000002", "new-00000001"};
    EXPECT_EQ(files(), expected);
    EXPECT_TRUE(fails_with([&] { service.reconfigure(options({"missing0"})); }, "no interface"));
    EXPECT_EQ(files(), expected);
}

}  // namespace
}  // namespace bc635::daemon
