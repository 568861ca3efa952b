#include <bc635/client.hpp>

#include <sys/socket.h>

#include "daemon/control/listening_socket.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

using ClientOfAMock = InScratchFolder;

TEST_F(ClientOfAMock, GivesUpOnSilenceAndNeverTakesTheLateReplyForTheNext) {
    const ListeningSocket listener(folder_ / "control.sock");
    Client client(folder_, std::chrono::milliseconds(20));
    const Fd first(accept(listener.fd(), nullptr, nullptr));
    EXPECT_TRUE(fails_with([&] { client.status(); }, "did not answer"));
    const std::string_view late = "{\"ok\":true,\"status\":{}}\n";
    send(first.get(), late.data(), late.size(), MSG_NOSIGNAL);
    EXPECT_TRUE(fails_with([&] { client.status(); }, "did not answer"));
}

TEST_F(ClientOfAMock, SaysWhatIsWrongWithAReply) {
    const ListeningSocket listener(folder_ / "control.sock");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"HTTP/1.1 400\n", "is not one of bc635d's"},
        {"[]\n", "is not one of bc635d's"},
        {"{\"ok\":tr", "without an answer"},
        {"{\"ok\":false,\"error\":{\"code\":\"busy\",\"message\":\"too many\"}}\n", "too many"},
    };
    for (const auto& [reply, complaint] : cases) {
        Client client(folder_);
        ASSERT_TRUE(write_all(Fd(accept(listener.fd(), nullptr, nullptr)).get(), reply));
        EXPECT_TRUE(fails_with([&] { client.status(); }, complaint));
    }
}

}  // namespace
}  // namespace bc635::daemon
