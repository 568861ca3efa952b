#include <array>
#include <random>

#include "daemon/metrics/http_server.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

TEST(TcpAddress, ReadsNumericAddressesWithAPort) {
    for (const char* text : {"127.0.0.1:9635", "0.0.0.0:0", "[::1]:65535", "[2001:db8::1]:80"}) {
        EXPECT_EQ(TcpAddress::parse(text).text(), text);
    }
    for (const char* text : {"", "9635", ":9635", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:-1",
                             "localhost:9635", "::1:9635", "[::1]", "[]:1", "[:1", "1.2.3:4"}) {
        EXPECT_TRUE(fails_with([&] { TcpAddress::parse(text); }, "give 127.0.0.1:9635")) << text;
    }
}

class HttpServing : public testing::Test {
protected:
    void start(HttpServer::Limits limits = {}) {
        server_ = std::make_unique<HttpServer>(
            loop_, [this] { return page_; }, limits);
        server_->listen(TcpAddress::parse("127.0.0.1:0"));
    }

    TcpAddress bound() const { return server_->address().value_or(TcpAddress{}); }

    Fd client(std::string_view request = "GET /metrics HTTP/1.1\r\n\r\n") const {
        const TcpAddress address = bound();
        Fd connection(socket(AF_INET, SOCK_STREAM, 0));
        EXPECT_EQ(connect(connection.get(), &address.any, sizeof address), 0);
        EXPECT_TRUE(write_all(connection.get(), request));
        return connection;
    }

    void run_until(const std::function<bool()>& done) {
        Timer check(loop_);
        const std::int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + 30 * kSecond;
        check.every(kMillisecond, [&] {
            if (done() || now_ns(CLOCK_MONOTONIC) > deadline_ns) {
                loop_.stop();
            }
        });
        loop_.run();
        ASSERT_LE(now_ns(CLOCK_MONOTONIC), deadline_ns);
    }

    /// All that comes until the server ends the connection.
    std::string reply_to(const Fd& connection) {
        std::string reply;
        run_until([&] {
            std::array<char, 65536> buffer;
            ssize_t size = 0;
            while ((size = recv(connection.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) {
                reply.append(buffer.data(), size);
            }
            return size == 0 || errno != EAGAIN;
        });
        return reply;
    }

    std::string status_for(std::string_view request) { return reply_to(client(request)).substr(0, 12).erase(0, 9); }

    bool serves() { return reply_to(client()).ends_with("\r\n\r\n" + *page_); }

    static constexpr std::size_t kMoreThanTheKernelBuffers = 32U << 20;

    EventLoop loop_;
    HttpServer::Page page_ = std::make_shared<const std::string>("page\n");
    std::unique_ptr<HttpServer> server_;
};

TEST_F(HttpServing, OnlyAGetOfTheMetricsIsServed) {
    start();
    EXPECT_EQ(status_for("GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"), "200");
    EXPECT_EQ(status_for("GET /metrics?a=b HTTP/1.0\r\nContent-Length: 0\r\n\r\n"), "200");
    EXPECT_EQ(status_for("GET /metricsx HTTP/1.1\r\n\r\n"), "404");
    EXPECT_EQ(status_for("POST /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"), "405");
    EXPECT_EQ(status_for("GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"), "413");
    EXPECT_EQ(status_for("GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"), "413");
    EXPECT_EQ(status_for("\x16\x03\x01\x02"), "400");
}

TEST_F(HttpServing, ARequestMayHaveExactlyTheLimit) {
    const auto sized = [](std::size_t size) {
        std::string request = "GET /metrics HTTP/1.1\r\nA: ";
        request.resize(size - 4, 'a');
        return request + "\r\n\r\n";
    };
    start();
    EXPECT_EQ(status_for(sized(8192)), "200");
    EXPECT_EQ(status_for(sized(8193)), "431");
}

TEST_F(HttpServing, ADamagedRequestIsAnsweredWithoutItsDeadline) {
    start({.request_ns = kHour});
    const std::string alphabet = std::string("\r\n\t :/?,19G\x7f\xff") + '\0';
    std::mt19937 random(635);
    constexpr int kRounds = 200;
    for (int round = 0; round < kRounds; ++round) {
        std::string request = "GET /metrics HTTP/1.1\r\nHost: a:9635\r\nContent-Length: 0\r\n\r\n";
        for (auto edits = 1 + random() % 4; edits > 0; --edits) {
            request[random() % request.size()] = alphabet[random() % alphabet.size()];
        }
        request.resize(9000, alphabet[random() % alphabet.size()]);
        ASSERT_TRUE(reply_to(client(request)).starts_with("HTTP/1.1 ")) << round;
    }
    EXPECT_EQ(server_->counts().served + server_->counts().refused, kRounds);
}

TEST_F(HttpServing, AReaderThatStallsHoldsUpNobodyAndSharesThePage) {
    page_ = std::make_shared<const std::string>(kMoreThanTheKernelBuffers, 'x');
    start({.reply_ns = kHour});
    const Fd stalled = client();
    EXPECT_TRUE(serves());
    EXPECT_EQ(page_.use_count(), 2);
    EXPECT_TRUE(reply_to(stalled).ends_with(*page_));
}

TEST_F(HttpServing, AReaderThatStallsIsCutOff) {
    page_ = std::make_shared<const std::string>(kMoreThanTheKernelBuffers, 'x');
    start({.request_ns = kHour, .reply_ns = 50 * kMillisecond});
    const Fd stalled = client();
    run_until([&] { return server_->counts().served == 1 && page_.use_count() == 1; });
    EXPECT_LT(reply_to(stalled).size(), page_->size());
}

TEST_F(HttpServing, TheOldestIdleConnectionMakesRoom) {
    start({.connections = 2, .request_ns = kHour});
    const Fd oldest = client("GET");
    const Fd newer = client("GET");
    EXPECT_TRUE(serves());
    EXPECT_EQ(reply_to(oldest), "");
    EXPECT_TRUE(write_all(newer.get(), " /metrics HTTP/1.1\r\n\r\n"));
    EXPECT_TRUE(reply_to(newer).ends_with("page\n"));
    EXPECT_EQ(server_->counts().dropped, 1);
}

TEST_F(HttpServing, AHeadGetsTheHeaderAlone) {
    start();
    const std::string reply = reply_to(client("HEAD /metrics HTTP/1.1\r\n\r\n"));
    EXPECT_NE(reply.find("Content-Length: 5\r\n"), std::string::npos);
    EXPECT_TRUE(reply.ends_with("\r\n\r\n"));
}

TEST_F(HttpServing, MovesOrStaysPut) {
    start();
    const TcpAddress first = bound();
    const auto same_port = [&](const std::string& host) {
        return TcpAddress::parse(host + ":" + std::to_string(first.port()));
    };
    HttpServer other(loop_, nullptr, {});
    other.listen(same_port("127.0.0.2"));
    EXPECT_TRUE(fails_with([&] { server_->listen(other.address()); }, "Address already in use"));
    EXPECT_EQ(bound(), first);
    EXPECT_TRUE(serves());

    server_->listen(first);  // Only its own socket is in the way.
    EXPECT_TRUE(serves());

    server_->listen(same_port("127.0.0.3"));
    EXPECT_EQ(bound(), same_port("127.0.0.3"));
    EXPECT_TRUE(serves());
    EXPECT_NO_THROW(other.listen(first));

    server_->listen(std::nullopt);
    EXPECT_FALSE(server_->address());
}

}  // namespace
}  // namespace bc635::daemon
