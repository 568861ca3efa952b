// What people type: the configuration file, cyclictest's flags and the values of ours. Any text is either refused with
// an Error that is safe to print, or read; and what is read and printed reads back the same.
#include <bc635/error.hpp>

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "analysis/judge/limit.hpp"
#include "cli/common/history_link.hpp"
#include "cli/cyclictest/flags.hpp"
#include "daemon/config/options.hpp"
#include "driver/control/settings.hpp"
#include "driver/pci/discovery.hpp"
#include "engine/sources/registry.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace bc635::fuzz {
namespace {

using Text = std::string_view;

template <typename Read, typename Print>
void require_round_trip(Text text, const Read& read, const Print& print) {
    const auto value = read(text);
    try {
        require(read(print(value)) == value, "a printed value reads back the same");
    } catch (const Error& error) {
        require(false, error.what());
    }
}

void read_configuration(Text text) {
    daemon::Options options;
    const auto add_measurement = [&](const TableSetting::Fill& fill) {
        MeasureOptions own = options.measure;
        fill(daemon::measuring_keys(own));
        check_source_options(own);
    };
    daemon::apply_config(text, "file", daemon::configurable_settings(options),
                         {{"measurement", add_measurement}, daemon::capture_tables(options.capture)});
    check_source_options(options.measure);
}

void read_cyclictest_flags(Text text) {
    // The program reads one command line. Here getopt must forget the last one.
    std::array<char*, 2> none{program_invocation_name};
    optind = 0;
    require(getopt(1, none.data(), "+:") == -1, "an empty command line has no flag");
    const std::vector<Text> given = words(text);
    const cli::CyclictestFlags flags = cli::parse_cyclictest_flags({given.begin(), given.end()});
    require(flags.interval_ns >= 0 && flags.duration_ns >= 0 && flags.rows >= 0, "no amount is negative");
}

void read_limits(Text text, LimitOn subject) {
    for (const GateLimit& limit : parse_limits(text, subject)) {
        require(limit.allowance(INT64_MAX) >= limit.allowance(1), "a larger whole allows no less");
    }
}

/// By the first word of a line.
const std::map<Text, void (*)(Text)> kValueReaders{
    {"card", [](Text text) { parse_assignment(text); }},
    {"cpus", [](Text text) { require_round_trip(text, parse_cpu_list, format_cpu_list); }},
    {"cyclictest", read_cyclictest_flags},
    {"duration",
     [](Text text) {
         require_round_trip(
             text, [](Text one) { return parse_duration(one); }, [](auto ns) { return fmt::format("{}ns", ns); });
     }},
    {"device", [](Text text) { require_round_trip(text, parse_pci_address, std::identity()); }},
    {"history", [](Text text) { cli::history_argument(std::string(text)); }},
    {"limit", [](Text text) { read_limits(text, LimitOn::kFigure); }},
    {"rise", [](Text text) { read_limits(text, LimitOn::kRise); }},
    {"address",
     [](Text text) {
         require_round_trip(text, daemon::TcpAddress::parse, [](const auto& address) { return address.text(); });
     }},
    {"size",
     [](Text text) {
         require_round_trip(
             text, [](Text one) { return parse_size(one, 0, INT64_MAX); }, format_size);
     }},
    {"time", [](Text text) { require_round_trip(text, parse_time, format_precise_time); }},
};

void attempt(void (*read)(Text), Text text) {
    try {
        read(text);
    } catch (const Error& error) {
        require_harmless(error.what());
    }
}

void read_typed(Text text) {
    if (!kValueReaders.contains(text.substr(0, text.find(' ')))) {
        attempt(read_configuration, text);
        return;
    }
    for (const Text line : split(text.substr(0, text.find('\0')), '\n')) {  // No argument holds a zero.
        if (const auto reader = kValueReaders.find(line.substr(0, line.find(' '))); reader != kValueReaders.end()) {
            attempt(reader->second, line.substr(std::min(line.size(), reader->first.size() + 1)));
        }
    }
}

}  // namespace
}  // namespace bc635::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    bc635::register_sources(bc635::list_sources());
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    bc635::fuzz::read_typed({reinterpret_cast<const char*>(data), size});
    return 0;
}
