#include <algorithm>
#include <memory>

#include "cli/card/card_link.hpp"
#include "cli/card/card_text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/common/stop_request.hpp"
#include "cli/common/terminal.hpp"
#include "driver/control/hardware_facts.hpp"
#include "driver/control/selftest.hpp"
#include "driver/control/settings.hpp"
#include "driver/pci/binding.hpp"
#include "driver/sources/card_type.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

struct CardArguments {
    MeasureOptions options;
    std::vector<std::string> words;
    EventOptions events;
    std::int64_t count = INT64_MAX;
    std::int64_t duration_ns = INT64_MAX;
};

void warn_of(const Value& report) {
    for (const Value& warning : report["warnings"].items()) {
        warn(warning.as_string());
    }
}

int print_card_report(const Context& context, const Value& report, std::string (*text)(const Value&)) {
    print(context.json ? to_indented_json(report) : text(report));
    warn_of(report);
    return kExitDone;
}

int show_card_info(const Context& context, const CardArguments& arguments) {
    CardLink card(context, arguments.options);
    print_card_report(context, card.info(), card_info_text);
    try {
        warn_of(card.time());
    } catch (const Error& error) {
        warn(error.what());
    }
    return kExitDone;
}

int show_card_time(const Context& context, const CardArguments& arguments) {
    return print_card_report(context, CardLink(context, arguments.options).time(), card_time_text);
}

int get_card_settings(const Context& context, const CardArguments& arguments) {
    std::ranges::for_each(arguments.words, find_card_setting);
    return print_card_report(context, CardLink(context, arguments.options).get(arguments.words), card_settings_text);
}

int set_card_settings(const Context& context, const CardArguments& arguments) {
    const std::vector<std::string> assignments = pair_assignments(arguments.words);
    CardLink card(context, arguments.options);
    const Value report = card.set(assignments);
    if (card_type(arguments.options.source).traits.simulated && !card.through_daemon()) {
        warn("the simulated card ends with this command; to keep its settings, run bc635d --source sim");
    }
    return print_card_report(context, report, card_changes_text);
}

int stream_card_events(const Context& context, const CardArguments& arguments) {
    StopRequest stop;
    // A reader that goes, as `head` does, must not leave the input armed.
    std::signal(SIGPIPE, SIG_IGN);
    CardLink card(context, arguments.options);
    const Value time = card.time();
    warn_of(time);
    card.watch(arguments.events);
    announce(fmt::format("watching input {} of the {} for {} edges", arguments.events.input, card_title(time),
                         arguments.events.edge));
    const std::int64_t began_ns = now_ns(CLOCK_MONOTONIC);
    std::int64_t count = 0;
    std::int64_t lost = 0;
    std::int64_t longest_blind_ns = 0;
    for (bool last = false; !last && count < arguments.count;) {
        last = stop.wait(card.through_daemon() ? 20 * kMillisecond : 200 * kMicrosecond) ||
               now_ns(CLOCK_MONOTONIC) - began_ns >= arguments.duration_ns;
        const Value batch = card.events();
        for (const Value& event : batch["events"].items()) {
            if (count < arguments.count) {
                ++count;
                longest_blind_ns = std::max(longest_blind_ns, event["blind_ns"].as_integer());
                print(context.json ? to_json(event) + '\n' : card_event_text(event));
            }
        }
        if (const std::int64_t more = batch["lost"].as_integer(); more > 0) {
            lost += more;
            warn(fmt::format("lost at least {} here", more));
        }
    }
    announce(fmt::format("{} captured, {} known to be lost{}", count, lost,
                         count == 0 ? ""
                                    : fmt::format("; an event within {} after another may have been missed",
                                                  format_duration(longest_blind_ns))));
    return kExitDone;
}

int run_card_selftest(const Context& context, const CardArguments& arguments) {
    if (daemon_with_card(context, arguments.options)) {
        throw environment_error(
            "the self-test takes over the card's alarms, and bc635d is measuring on them; stop bc635d first");
    }
    StopRequest stop;
    Value report;
    {
        const ProgressLine progress;
        SelftestHost host{.open = [&] { return open_card_transport(arguments.options); },
                          .proceed =
                              [&](const std::string& name) {
                                  progress.show("checking " + name);
                                  return !stop.wait(0);
                              },
                          .machine = machine_facts()};
        if (card_type(arguments.options.source).traits.own_device) {
            host.probe = [&] { return probe_card(choose_card(find_cards(), arguments.options.device)); };
        }
        report = run_selftest(host);
    }
    print_card_report(context, report, card_selftest_text);
    if (report["model"].is_null()) {
        throw environment_error("{}", report["checks"].items()[0]["detail"].as_string());
    }
    return report["passed"].as_bool() ? kExitDone : kExitCheckFailed;
}

std::vector<Setting> card_choice_settings(MeasureOptions& options) {
    std::vector<Setting> settings = source_settings(options);
    std::erase_if(settings, [](const Setting& setting) {
        return setting.name != "device" && setting.name != "sim-offset" && setting.name != "sim-event";
    });
    std::vector<std::string> names = pci_card_type().traits.names;
    std::ranges::copy(simulated_card_type().traits.names, std::back_inserter(names));
    settings.push_back(source_setting(options, "The way to the card", names));
    return settings;
}

std::vector<Setting> card_event_settings(CardArguments& arguments) {
    using Text = std::string_view;
    return {{"edge", "EDGE", "rising (the default) or falling",
             [&](Text text) { arguments.events.edge = parse_event_edge(text); }},
            {"input", "INPUT", "1 (the default); 2 or 3 on a V2 card; or heartbeat, which needs no wire",
             [&](Text text) { arguments.events.input = parse_event_input(text); }},
            {"count", "N", "Stop after this many events",
             [&](Text text) { arguments.count = parse_integer(text, 1, 1'000'000'000'000); }},
            {"duration", "DURATION", "Stop after this long",
             [&](Text text) { arguments.duration_ns = parse_duration(text, kMillisecond, 3650 * kDay); }}};
}

}  // namespace

Command card_command(const Context& context) {
    const auto arguments = std::make_shared<CardArguments>();
    const auto runs = [&](int (*action)(const Context&, const CardArguments&)) {
        return [&context, arguments, action] { return action(context, *arguments); };
    };
    const auto word_list = [&](const char* name, const char* help, bool required) {
        return Setting{name,
                       "",
                       help,
                       [arguments](std::string_view text) { arguments->words.emplace_back(text); },
                       Setting::Kind::kArguments,
                       required};
    };
    return {.name = "card",
            .help = "Read and set up the card, through the daemon if it holds it",
            .examples = {"bc635ctl card info", "bc635ctl card info --source sim"},
            .settings = card_choice_settings(arguments->options),
            .subcommands = {
                {.name = "info",
                 .help = "Say what the card is",
                 .examples = {"bc635ctl card info"},
                 .run = runs(show_card_info)},
                {.name = "time",
                 .help = "Print the card's time in UTC, with its lock and error bound",
                 .examples = {"bc635ctl card time"},
                 .run = runs(show_card_time)},
                {.name = "get",
                 .help = "Print settings",
                 .examples = {"bc635ctl card get mode input-code"},
                 .settings = {word_list("NAME", "The settings; all by default", false)},
                 .run = runs(get_card_settings)},
                {.name = "set",
                 .help = "Change settings, or run an action",
                 .examples = {"bc635ctl card set mode=time-code input-code=irig-b modulation=am"},
                 .settings = {word_list(
                     "SETTING", "NAME VALUE or NAME=VALUE; a name alone lists its values, or runs its action", true)},
                 .run = runs(set_card_settings)},
                {.name = "events",
                 .help = "Print the time of each edge on the event input, until Ctrl-C",
                 .examples = {"bc635ctl card events --edge falling --count 10"},
                 .settings = card_event_settings(*arguments),
                 .run = runs(stream_card_events)},
                {.name = "selftest",
                 .help = "Check the card, pulsing its strobe and periodic outputs, and print a report",
                 .examples = {"bc635ctl card selftest --json"},
                 .run = runs(run_card_selftest)},
            }};
}

}  // namespace bc635::cli
