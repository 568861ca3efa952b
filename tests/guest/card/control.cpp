#include "tests/guest/card/control.hpp"

#include <array>
#include <span>

#include "tests/guest/card/behaviour.hpp"

namespace bc635::guest {
namespace {

constexpr std::uint32_t kControl = 0x10, kMask = 0x18, kIntStat = 0x1C;
constexpr std::array<const char*, model::kSourceCount> kSourceNames{"event",      "heartbeat", "strobe", "pps",
                                                                    "gps_packet", "event2",    "event3"};

Value by_source(const model::Tallies& tallies, std::uint64_t model::SourceTally::*count) {
    Value counts;
    for (std::size_t i = 0; i < kSourceNames.size(); ++i) {
        counts.set(kSourceNames[i], tallies.sources[i].*count);
    }
    return counts;
}

Value by_index(std::span<const std::uint64_t> counts) {
    return Value::Array(counts.begin(), counts.end());
}

}  // namespace

Value Control::answer(const Value& request) {
    const std::string& command = request["cmd"].as_string();
    if (command == "tallies") {
        return tallies();
    }
    if (command == "state") {
        return state();
    }
    if (command == "event") {
        return inject_event(request);
    }
    if (command == "behave") {
        card_.set_behaviour(changed(card_.behaviour(), request["fields"]));
    } else if (command == "jump") {
        card_.jump(request["step_ns"].as_integer());
    } else if (command == "interrupt_inside_reads") {
        device_.interrupt_inside_reads(request["on"].as_bool());
    } else if (command == "restore") {
        card_.set_behaviour({});
        device_.interrupt_inside_reads(false);
    } else {
        throw bad_input("unknown command {}", command);
    }
    return Value::Object{};
}

Value Control::tallies() {
    model::Tallies counts = card_.tallies();
    for (const std::uint32_t offset : {kControl, kMask, kIntStat}) {
        counts.register_reads[offset / 4] -= inspections_;
        counts.bus_reads -= inspections_;
    }
    return Value::Object{{"occurrences", by_source(counts, &model::SourceTally::occurrences)},
                         {"raises", by_source(counts, &model::SourceTally::raises)},
                         {"acknowledgements", by_source(counts, &model::SourceTally::acknowledgements)},
                         {"register_reads", by_index(counts.register_reads)},
                         {"register_writes", by_index(counts.register_writes)},
                         {"commands", by_index(counts.commands)},
                         {"bus_reads", counts.bus_reads},
                         {"bus_writes", counts.bus_writes},
                         {"forbidden_commands", counts.forbidden_commands},
                         {"rejected_commands", counts.rejected_commands},
                         {"config_accesses", device_.tallies().config_accesses},
                         {"resets", device_.tallies().resets},
                         {"interrupted_reads", device_.tallies().interrupted_reads}};
}

Value Control::state() {
    ++inspections_;
    const model::Settings settings = card_.settings();
    const std::int64_t now_ns = host_time_ns();
    return Value::Object{{"control", card_.read_register(kControl)},
                         {"mask", card_.read_register(kMask)},
                         {"intstat", card_.read_register(kIntStat)},
                         {"line", card_.interrupt_line()},
                         {"time_ns", card_.card_time_ns(now_ns)},
                         {"offset_ns", card_.card_time_ns(now_ns) - now_ns},
                         {"settings", Value::Object{{"mode", settings.mode},
                                                    {"binary_format", settings.binary_format},
                                                    {"heartbeat_synchronised", settings.heartbeat_synchronised},
                                                    {"heartbeat_n1", settings.heartbeat_n1},
                                                    {"heartbeat_n2", settings.heartbeat_n2},
                                                    {"propagation_delay", settings.propagation_delay}}}};
}

Value Control::inject_event(const Value& request) {
    const std::int64_t input = request["input"].as_integer();
    if (input < 1 || input > 3) {
        throw bad_input("the event inputs are 1, 2 and 3, not {}", input);
    }
    card_.inject_event(edge_named(request["edge"]), static_cast<model::EventInput>(input - 1));
    return Value::Object{{"time_ns", card_.card_time_ns(host_time_ns())}};
}

}  // namespace bc635::guest
