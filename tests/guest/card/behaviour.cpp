#include "tests/guest/card/behaviour.hpp"

#include "libbc635/base/errors.hpp"

namespace bc635::guest {
namespace {

void assign(bool& field, const Value& value) {
    field = value.as_bool();
}

void assign(double& field, const Value& value) {
    field = value.as_number();
}

void assign(std::int64_t& field, const Value& value) {
    field = value.as_integer();
}

void assign(std::uint8_t& field, const Value& value) {
    field = static_cast<std::uint8_t>(value.as_integer());
}

void assign(std::optional<std::uint8_t>& field, const Value& value) {
    field.reset();
    if (!value.is_null()) {
        assign(field.emplace(), value);
    }
}

void assign(std::bitset<256>& field, const Value& ids) {
    field.reset();
    for (const Value& id : ids.items()) {
        field.set(static_cast<std::uint8_t>(id.as_integer()));
    }
}

void assign(model::Edge& field, const Value& value) {
    field = edge_named(value);
}

bool set_field(model::Behaviour& behaviour, std::string_view wanted, const Value& value) {
    bool found = false;
    const auto field = [&](std::string_view name, auto& member) {
        if (name == wanted) {
            assign(member, value);
            found = true;
        }
    };
    field("drift_ppm", behaviour.drift_ppm);
    field("status", behaviour.status);
    field("relock_ns", behaviour.relock_ns);
    field("free_run_flywheels", behaviour.free_run_flywheels);
    field("week_rollover_fault", behaviour.week_rollover_fault);
    field("gps_leap_seconds", behaviour.gps_leap_seconds);
    field("half_hour_follows_sign", behaviour.half_hour_follows_sign);
    field("leap_names_last_second", behaviour.leap_names_last_second);
    field("dividers_load_at_second", behaviour.dividers_load_at_second);
    field("dividers_add_one", behaviour.dividers_add_one);
    field("heartbeat_rate_factor", behaviour.heartbeat_rate_factor);
    field("heartbeat_edge", behaviour.heartbeat_edge);
    field("alarm_delay_ns", behaviour.alarm_delay_ns);
    field("interrupts_stopped", behaviour.interrupts_stopped);
    field("dead_sources", behaviour.dead_sources);
    field("stuck_sources", behaviour.stuck_sources);
    field("status_sets_while_masked", behaviour.status_sets_while_masked);
    field("line_needs_fresh_edge", behaviour.line_needs_fresh_edge);
    field("strobe_reads_back", behaviour.strobe_reads_back);
    field("false_strobe_on_write", behaviour.false_strobe_on_write);
    field("strobe_status_while_disabled", behaviour.strobe_status_while_disabled);
    field("event_sense_inverted", behaviour.event_sense_inverted);
    field("all_ones", behaviour.all_ones);
    field("junk_bits", behaviour.junk_bits);
    field("dpram_pointers", behaviour.dpram_pointers);
    field("acknowledge_delay_ns", behaviour.acknowledge_delay_ns);
    field("response_delay_ns", behaviour.response_delay_ns);
    field("never_acknowledge", behaviour.never_acknowledge);
    field("unacknowledged_command", behaviour.unacknowledged_command);
    field("reset_acknowledged", behaviour.reset_acknowledged);
    field("battery_good", behaviour.battery_good);
    field("ignored_command", behaviour.ignored_command);
    field("unanswered_requests", behaviour.unanswered_requests);
    field("unanswered_acknowledged", behaviour.unanswered_acknowledged);
    field("shift_flags_answer", behaviour.shift_flags_answer);
    field("dpram_writes_linger", behaviour.dpram_writes_linger);
    return found;
}

}  // namespace

model::Edge edge_named(const Value& name) {
    if (name.as_string() != "rising" && name.as_string() != "falling") {
        throw bad_input("an edge is rising or falling, not {}", name.as_string());
    }
    return name.as_string() == "rising" ? model::Edge::kRising : model::Edge::kFalling;
}

model::Behaviour changed(model::Behaviour behaviour, const Value& fields) {
    for (const auto& [name, value] : fields.members()) {
        if (!set_field(behaviour, name, value)) {
            throw bad_input("the card's behaviour has no field {}", name);
        }
    }
    return behaviour;
}

}  // namespace bc635::guest
