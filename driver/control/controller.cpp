#include "driver/control/controller.hpp"

#include <algorithm>

#include "driver/card/time_reader.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

using Kind = CardSetting::Kind;
using Needs = CardSetting::Needs;
using Disturbs = CardSetting::Disturbs;

constexpr std::size_t kMostNames = 100;
constexpr std::int64_t kResetTime = 2 * kSecond;
/// The card takes a time only in the first 800 ms of its second.
constexpr std::int64_t kLatestTimeSetting = 500 * kMillisecond;

void limit_names(const std::vector<std::string>& names) {
    if (names.size() > kMostNames) {
        throw bad_input("{} settings are more than the limit of {} at once", names.size(), kMostNames);
    }
}

bool is_time_code(const CardSetting& setting) {
    return setting.name == "input-code" || setting.name == "output-code";
}

Value change_entry(const CardSetting& setting, const Value& before, const Value& value, const char* outcome) {
    return Value::Object{{"name", setting.name}, {"before", before}, {"value", value}, {"outcome", outcome}};
}

Bytes major_time_payload(std::int64_t unix_ns, TimeFormat format) {
    if (format == TimeFormat::kBinary) {
        return to_big_endian(unix_ns / kSecond, 4);
    }
    const std::tm at = utc_calendar(unix_ns);
    return to_big_endian(std::int64_t{at.tm_year + 1900} << 40 | std::int64_t{at.tm_yday + 1} << 24 | at.tm_hour << 16 |
                             at.tm_min << 8 | at.tm_sec,
                         7);
}

}  // namespace

std::optional<std::string> CardController::why_absent(const CardSetting& setting) const {
    if (setting.needs == Needs::kGps && !card_.has_gps()) {
        return fmt::format("{} needs a bc637's GPS receiver, and this is a {}", setting.name, card_.model());
    }
    if (setting.needs == (card_.is_v2() ? Needs::kV1 : Needs::kV2)) {
        return fmt::format("{} is only on V{} cards, and this is a V{}", setting.name, card_.is_v2() ? 1 : 2,
                           card_.is_v2() ? 2 : 1);
    }
    return std::nullopt;
}

std::optional<Bytes> CardController::read_payload(const CardSetting& setting) {
    if (setting.read_length == 0) {
        return std::nullopt;
    }
    if (setting.kind == Kind::kClockOutput) {
        const std::uint32_t control = card_.transport().read(Register::kControl);
        card_.mailbox().require_card();
        // Both of the upper two values mean 1 MHz.
        return to_big_endian(std::min(control & control_bit::kClockOutput, 0x80U), 1);
    }
    if (setting.kind == Kind::kGpsReport) {
        const Bytes report = card_.mailbox().gps_report(setting.id);
        return report.size() >= setting.read_length ? std::optional(report) : std::nullopt;
    }
    if (const std::uint8_t id = setting.request_id(); card_.leaves_unanswered(id)) {
        throw environment_error("the card does not answer request {:#04x}", id);
    }
    if (setting.read_mask != 0) {
        return to_big_endian((card_.mailbox().request(setting.read_id, 1)[0] & setting.read_mask) != 0 ? 1 : 0, 1);
    }
    Bytes payload = card_.mailbox().request(setting.id, setting.read_length);
    if (is_time_code(setting) && !card_.is_v2()) {
        payload[1] = 0;  // A V1 card has no subtype, so that byte is stale.
    }
    return payload;
}

std::optional<std::string> CardController::read(const CardSetting& setting) {
    const std::optional<Bytes> payload = read_payload(setting);
    return payload ? std::optional(setting.codec.decode(*payload)) : std::nullopt;
}

Value CardController::describe_setting(const CardSetting& setting) {
    const std::optional<std::string> value = read(setting);
    const char* note = setting.kind == Kind::kAction      ? "an action"
                       : setting.kind == Kind::kTime      ? "see card time"
                       : setting.kind == Kind::kGpsReport ? "no report; it needs mode gps"
                                                          : "cannot be read";
    return Value::Object{{"value", value}, {"note", value ? Value() : Value(note)}};
}

Value CardController::get(const std::vector<std::string>& names) {
    limit_names(names);
    std::vector<const CardSetting*> wanted;
    for (const std::string& name : names) {
        wanted.push_back(&find_card_setting(name));
        if (const std::optional<std::string> why = why_absent(*wanted.back())) {
            throw bad_input("{}", *why);
        }
    }
    for (const CardSetting& setting : card_settings()) {
        if (names.empty() && !why_absent(setting)) {
            wanted.push_back(&setting);
        }
    }
    Value settings = Value::Array{};
    for (const CardSetting* setting : wanted) {
        Value entry = Value::Object{{"name", setting->name}};
        try {
            entry.update(describe_setting(*setting));
        } catch (const Error& error) {
            if (wanted.size() == 1 || !card_.mailbox().firmware_answers()) {
                throw in_context(setting->name, error);
            }
            entry.set("value", nullptr).set("note", "no answer");
        }
        settings.push(
            entry.set("writable", setting->writable()).set("values", setting->codec.values).set("help", setting->help));
    }
    return card_heading(card_).set("settings", std::move(settings));
}

Value CardController::info() {
    std::vector<std::string> names{"serial-number", "firmware", "firmware-part", "assembly",  "fabrication",
                                   "battery",       "mode",     "input-code",    "modulation"};
    if (card_.has_gps()) {
        names.insert(names.end(), {"gps-position", "gps-health"});
    }
    Value info = card_heading(card_).set("generation", card_.is_v2() ? "V2" : "V1");
    const Value found = get(names);
    for (const Value& setting : found["settings"].items()) {
        std::string key = setting["name"].as_string();
        std::ranges::replace(key, '-', '_');
        info.set(key, setting["value"]);
    }
    return info;
}

Assignment CardController::prepare(const std::string& text) {
    Assignment wanted = parse_assignment(text);
    const CardSetting& setting = *wanted.setting;
    if (const std::optional<std::string> why = why_absent(setting)) {
        throw bad_input("{}", *why);
    }
    if (setting.name == "mode" && wanted.text == "gps" && !card_.has_gps()) {
        throw bad_input("mode gps needs a bc637's GPS receiver, and this is a {}", card_.model());
    }
    if (is_time_code(setting) && !card_.is_v2()) {
        const bool input = setting.name == "input-code";
        if (wanted.payload[1] != 0 ||
            std::string_view(input ? "ABIN" : "BI").find(static_cast<char>(wanted.payload[0])) == std::string::npos) {
            throw bad_input("{} {} is only on V2 cards; this V1 has {}", setting.name, wanted.text,
                            input ? "irig-a, irig-b, ieee-1344 and nasa-36" : "irig-b and ieee-1344");
        }
    }
    if (setting.id == command_id::kYear && wanted.text == "host") {
        // The card's year is that of its registers, which may show local time.
        wanted.payload = to_big_endian(utc_calendar(wall_() + card_.time_scale().lead_s * kSecond).tm_year + 1900, 2);
    }
    refuse_disturbance(wanted);
    return wanted;
}

void CardController::refuse_disturbance(const Assignment& wanted) {
    const CardSetting& setting = *wanted.setting;
    if (!running_ || setting.disturbs == Disturbs::kNothing ||
        (setting.disturbs == Disturbs::kHeartbeat && running_ != AlarmKind::kHeartbeat)) {
        return;
    }
    if (const std::optional<std::string> now = read(setting); now && *now == setting.codec.decode(wanted.payload)) {
        return;
    }
    if (setting.disturbs == Disturbs::kHeartbeat) {
        throw environment_error("{} is refused: bc635d is measuring on the heartbeat; restart it with another --alarm",
                                setting.name);
    }
    throw environment_error(
        "{} is refused: it can make the card's time jump under the {} alarm that bc635d is measuring; stop bc635d "
        "first{}",
        setting.name, alarm_name(*running_),
        setting.kind == Kind::kAction ? "" : ", or put it under [card] in its configuration and restart it");
}

void CardController::check_jam_sync(const Assignment& wanted) {
    const auto jam_sync_is_on = [this] { return read(find_card_setting("jam-sync")) == "on"; };
    if (wanted.setting->name == "force-jam-sync" && !jam_sync_is_on()) {
        throw bad_input("it needs jam-sync on; set that first");
    }
    if (wanted.setting->name == "propagation-delay" && std::abs(parse_duration(wanted.text)) > kMillisecond &&
        jam_sync_is_on()) {
        throw bad_input("a delay beyond 1ms needs jam-sync off; set that first");
    }
}

void CardController::send(const Assignment& wanted) {
    const CardSetting& setting = *wanted.setting;
    const bool changes_scale = setting.disturbs == Disturbs::kTimeScale || setting.id == command_id::kReset;
    if (changes_scale) {
        // Until the scale has been read again, no time from the PTP clock is better than a wrong one.
        card_.transport().share_time_scale(std::nullopt, 0);
    }
    if (setting.kind == Kind::kClockOutput) {
        card_.control().assign(control_bit::kClockOutput, wanted.payload[0]);
    } else if (setting.id == command_id::kReset) {
        try {
            card_.mailbox().send(setting.id);
        } catch (const Error&) {
            // A card that restarts may not acknowledge. The requests below show whether it lives.
        }
        card_.transport().clock().sleep(kResetTime);
    } else {
        card_.mailbox().send(setting.id, wanted.payload);
    }
    if (changes_scale) {
        card_.refresh_time_scale();
    }
}

Value CardController::write(const Assignment& wanted) {
    const CardSetting& setting = *wanted.setting;
    const std::optional<std::string> value =
        setting.takes_value() ? std::optional(setting.codec.decode(wanted.payload)) : std::nullopt;
    const std::optional<std::string> before = read(setting);
    if (before && before == value) {
        return change_entry(setting, before, value, "unchanged");
    }
    check_jam_sync(wanted);
    send(wanted);
    if (!before) {
        return change_entry(setting, before, value, "sent");
    }
    if (const std::optional<std::string> after = read(setting); after != value) {
        throw environment_error("the card did not take {} and has {}; this model may not have that value",
                                value.value_or(""), after.value_or(""));
    }
    return change_entry(setting, before, value, "changed");
}

Value CardController::write_time(const Assignment& wanted) {
    HostClock& clock = card_.transport().clock();
    TimeReader reader(card_);
    const auto wait_for_next_second = [&](const Reading& from) {
        clock.sleep(kSecond - floor_mod(from.card_time_at(clock.raw_ns()), kSecond) + 50 * kMillisecond);
        return TimeReader(card_).require();
    };
    // A card that shows no valid time needs this command most, so that is no error yet.
    std::optional<Reading> shown = reader.read();
    if (shown && floor_mod(shown->unix_ns, kSecond) > kLatestTimeSetting) {
        shown = wait_for_next_second(*shown);
    }
    const Reading before = shown.value_or(Reading{.raw_before_ns = clock.raw_ns()});
    const std::int64_t old_second_ns = floor_div(before.unix_ns, kSecond) * kSecond;
    const std::int64_t into_second_ns = before.card_time_at(clock.raw_ns()) - old_second_ns;
    const std::int64_t second_ns = wanted.text == "host"
                                       ? floor_div(wall_() - into_second_ns + kSecond / 2, kSecond) * kSecond
                                       : parse_time(wanted.text);
    const Value was = shown ? Value(format_time(old_second_ns)) : Value();
    if (second_ns == old_second_ns) {
        return change_entry(*wanted.setting, was, was, "unchanged");
    }
    card_.mailbox().send(command_id::kMajorTime,
                         major_time_payload(second_ns + card_.reference_offset_ns(), card_.time_scale().format));
    const Reading after = wait_for_next_second(before);
    const std::int64_t miss_ns = after.unix_ns - (before.card_time_at(after.raw_before_ns) - old_second_ns + second_ns);
    if (std::abs(miss_ns) > (shown ? kSecond / 2 : kSecond)) {
        throw environment_error(
            "the card did not take it and shows {}; a time code or GPS overwrites it, so set mode free-running or pps "
            "first",
            format_time(after.unix_ns));
    }
    return change_entry(*wanted.setting, was, format_time(second_ns), "changed");
}

Value CardController::set(const std::vector<std::string>& assignments) {
    limit_names(assignments);
    Value changes = Value::Array{};
    std::vector<std::string> done;
    for (const Assignment& wanted : mapped(assignments, [this](const auto& text) { return prepare(text); })) {
        try {
            changes.push(wanted.setting->kind == Kind::kTime ? write_time(wanted) : write(wanted));
        } catch (const Error& error) {
            throw Error(error.kind(), fmt::format("{}: {}{}", wanted.setting->name, error.what(),
                                                  done.empty() ? "" : " (already set: " + join(done, ", ") + ")"));
        }
        done.push_back(wanted.setting->name);
    }
    return card_heading(card_).set("changes", std::move(changes));
}

void apply_standing_settings(Card& card, std::vector<std::string> assignments, bool sampler_runs) {
    std::erase_if(assignments, [&](const std::string& text) {
        return parse_standing_assignment(text).setting->kind == Kind::kTime && sampler_runs;
    });
    CardController(card).set(assignments);
}

}  // namespace bc635
