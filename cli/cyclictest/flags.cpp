#include "cli/cyclictest/flags.hpp"

#include <getopt.h>

#include <algorithm>
#include <functional>

#include "cli/common/output_file.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr std::int64_t kMostHistogramRows = 1'000'000;
/// What getopt_long returns for the long form of the table's first flag.
constexpr int kFirstLongFlag = 256;

struct CyclictestFlag {
    using Text = std::optional<std::string_view>;

    char letter;
    const char* name;
    std::string_view placeholder;  ///< In brackets if the value may be left out.
    std::string_view help;         ///< Empty if the help leaves it out.
    std::function<void(Text)> apply;

    int value_kind() const {
        return placeholder.empty() ? no_argument : placeholder[0] == '[' ? optional_argument : required_argument;
    }
    std::string names() const {
        return letter != 0 ? fmt::format("-{},--{}", letter, name) : fmt::format("--{}", name);
    }
};

std::int64_t whole_microseconds(std::string_view text, std::int64_t least) {
    return parse_integer(text, least, kHour / kMicrosecond) * kMicrosecond;
}

/// As numa(3) has them: "!" takes the others of the allowed CPUs, and "+" counts within those.
std::vector<int> parse_cpu_set(std::string_view text) {
    const std::vector<int> allowed = read_cpu_sets().allowed;
    if (text.starts_with('!')) {
        std::vector<int> others;
        std::ranges::set_difference(allowed, parse_cpu_set(text.substr(1, text.starts_with("!!") ? 0 : text.size())),
                                    std::back_inserter(others));
        return !others.empty() ? others
                               : throw bad_input("{} leaves none of CPU {}", quote(text), format_cpu_list(allowed));
    }
    if (text.starts_with('+')) {
        return mapped(parse_cpu_list(text.substr(1)), [&](int index) {
            return index < std::ssize(allowed) ? allowed[index]
                                               : throw bad_input("only {} CPUs are allowed", allowed.size());
        });
    }
    std::vector<int> cpus = parse_cpu_list(text);
    if (const std::vector<int> online = read_cpu_sets().online;
        !online.empty() && !std::ranges::includes(online, cpus)) {
        throw bad_input("{} names a CPU that is offline or does not exist; choose from {}", quote(text),
                        format_cpu_list(online));
    }
    return cpus;
}

int parse_policy(std::string_view text) {
    const std::string name = parse_choice(text, {"other", "normal", "batch", "idle", "fifo", "rr"});
    return name == "fifo"    ? SCHED_FIFO
           : name == "rr"    ? SCHED_RR
           : name == "batch" ? SCHED_BATCH
           : name == "idle"  ? SCHED_IDLE
                             : SCHED_OTHER;
}

std::vector<CyclictestFlag> cyclictest_flag_table(CyclictestFlags& flags) {
    using Text = CyclictestFlag::Text;
    const auto sets = [](bool& target) { return [&target](Text) { target = true; }; };
    const auto file = [](Path& target) {
        return [&target](Text text) { target = !text->empty() ? *text : throw bad_input("give a file's name"); };
    };
    const auto histogram = [&flags](bool with_sum) {
        return [&flags, with_sum](Text text) {
            flags.rows = std::min(parse_integer(*text, 1, kUnbounded), kMostHistogramRows);
            flags.with_sum = flags.with_sum || with_sum;
        };
    };
    const auto priority = [&flags](Text text) { flags.priority = static_cast<int>(parse_integer(*text, 0, 99)); };
    const auto refused = [](std::string_view advice) {
        return [advice](Text) { throw bad_input("this flag of cyclictest is not supported; {}", advice); };
    };
    const auto other_timer = refused("the only timer is an absolute clock_nanosleep, so leave it out");
    const auto spikes = refused("--spike-causes DURATION logs spikes, with their causes");
    const auto needless = refused("leave it out");
    return {
        {'a', "affinity", "[CPUS]", "Pin the threads to these CPUs in turn: 1, 0,2-3, !0 or all",
         [&](Text text) { flags.cpus = text ? parse_cpu_set(*text) : std::vector<int>{}; }},
        {'A', "aligned", "[USEC]", "Start the threads together, each this much after the one before",
         [&](Text text) { flags.aligned_ns = whole_microseconds(text.value_or("0"), 0); }},
        {'b', "breaktrace", "USEC", "End the run at the first sample above this, with exit status 1",
         [&](Text text) { flags.break_above = parse_integer(*text, 0, kHour); }},
        {'c', "clock", "0|1", "Sleep by CLOCK_MONOTONIC, the default, or by CLOCK_REALTIME",
         [&](Text text) { flags.wall_clock = parse_integer(*text, 0, 1) == 1; }},
        {0, "default-system", "", "Leave the idle states alone", sets(flags.leaves_idle_states)},
        {'d', "distance", "USEC", "How much longer each further thread's interval is; 500 by default",
         [&](Text text) { flags.distance_ns = whole_microseconds(*text, 0); }},
        {'D', "duration", "TIME", "How long to measure: seconds, or such as 10m, 2h or 1d",
         [&](Text text) {
             flags.duration_ns =
                 parse_duration(fmt::format("{}{}", *text, to_number(*text) ? "s" : ""), 0, 3650 * kDay);
         }},
        {'h', "histogram", "ROWS", "Print a histogram at the end; all threads then have one interval",
         histogram(false)},
        {'H', "histofall", "ROWS", "The same, with a column for the sum", histogram(true)},
        {0, "histfile", "FILE", "Write the histogram there instead", file(flags.histogram_file)},
        {'i', "interval", "USEC", "The first thread's interval; 1000 by default",
         [&](Text text) { flags.interval_ns = whole_microseconds(*text, 1); }},
        {0, "json", "FILE", "Write cyclictest's JSON; - is standard output", file(flags.json_file)},
        {0, "laptop", "", "Leave the idle states alone", sets(flags.leaves_idle_states)},
        {'l', "loops", "N", "End the run when a thread has this many samples",
         [&](Text text) { flags.loops = parse_integer(*text, 0, kUnbounded); }},
        {0, "mainaffinity", "CPUS", "Where the main thread runs; off the measured CPUs by default",
         [&](Text text) { flags.main_cpus = parse_cpu_set(*text); }},
        {'m', "mlockall", "", "Lock the memory", sets(flags.locks_memory)},
        {'M', "refresh_on_max", "", "Refresh the lines only after a new maximum", sets(flags.refreshes_on_max)},
        {'n', "nanosleep", "", "Use clock_nanosleep, which is always so", [](Text) {}},
        {'N', "nsecs", "", "Figures, rows and -b are in nanoseconds", sets(flags.nanoseconds)},
        {'p', "priority", "N", "The real-time priority; without it the threads are ordinary ones", priority},
        {0, "prio", "N", "", priority},  // As cyclictest's manual spells it.
        {0, "policy", "NAME", "other, normal, batch, idle, fifo or rr",
         [&](Text text) { flags.policy = parse_policy(*text); }},
        {0, "priospread", "", "Each further thread's priority is one lower", sets(flags.spreads_priorities)},
        {'q', "quiet", "", "Print only at the end", sets(flags.quiet)},
        {0, "secaligned", "[USEC]", "Start the threads this long after the next full second",
         [&](Text text) { flags.second_aligned_ns = whole_microseconds(text.value_or("0"), 0); }},
        {0, "smi", "", "Count system management interrupts", sets(flags.counts_smis)},
        {'S', "smp", "", "One thread on each allowed CPU", sets(flags.smp)},
        {'t', "threads", "[N]", "How many threads; one for each CPU without N, and 1 without the flag",
         [&](Text text) { flags.threads = text ? static_cast<int>(parse_integer(*text, 1, kMostThreads)) : 0; }},
        {0, "tracemark", "", "At the break of -b, mark and stop the kernel's top-level trace", sets(flags.marks_trace)},
        {'u', "unbuffered", "", "Write output at once, which is always so", [](Text) {}},
        {'v', "verbose", "", "Print each sample, as thread:cycle:latency", sets(flags.verbose)},
        {0, "output", "FILE", "Also save bc635's full result, and keep it current meanwhile",
         [&](Text text) { output_setting(flags.output).apply(*text); }},
        {0, "spike-causes", "DURATION", "Log each sample above this, and trace the kernel to name its cause",
         [&](Text text) { flags.spike_ns = parse_duration(*text, kMicrosecond, kHour); }},
        {0, "unpinned", "", "Let the threads move among the CPUs, as cyclictest 1 did without -a",
         sets(flags.unpinned)},
        {0, "help", "", "Print this help", sets(flags.wants_help)},
        {0, "version", "", "Print the version", sets(flags.wants_version)},
        // These are listed so that each is refused under its name, and is no abbreviation of another.
        {'F', "fifo", "[PATH]", "", refused("--output FILE is kept current during the run")},
        {0, "latency", "[USEC]", "", refused("the limit is 0, or none with --default-system")},
        {'o', "oscope", "[N]", "", refused("-v prints every sample, and --output FILE saves the result")},
        {'r', "relative", "", "", other_timer},
        {'s', "system", "", "", other_timer},
        {'x', "posix_timers", "", "", other_timer},
        {0, "spike", "[USEC]", "", spikes},
        {0, "spike-nodes", "[N]", "", spikes},
        {'R', "resolution", "", "", needless},
        {0, "dbg_cyclictest", "", "", needless},
    };
}

const CyclictestFlag* find_cyclictest_flag(const std::vector<CyclictestFlag>& table, int code) {
    if (code >= kFirstLongFlag) {
        return &table[code - kFirstLongFlag];
    }
    const auto found = std::ranges::find(table, code, &CyclictestFlag::letter);
    return code == 0 || found == table.end() ? nullptr : &*found;
}

/// getopt_long has refused `word`, and left in `optopt` the flag that it saw, if any.
Error unusable_flag(const std::vector<CyclictestFlag>& table, std::string_view word) {
    if (const CyclictestFlag* flag = find_cyclictest_flag(table, optopt)) {
        return flag->placeholder.empty() ? bad_input("{} takes no value", flag->names())
                                         : bad_input("{} needs a value: {}", flag->names(), flag->placeholder);
    }
    const std::string name =
        word.starts_with("--") ? std::string(split(word, '=')[0]) : std::string{'-', static_cast<char>(optopt)};
    std::vector<std::string> meanings = mapped(table, [](const auto& flag) { return fmt::format("--{}", flag.name); });
    std::erase_if(meanings, [&](const std::string& meaning) { return !meaning.starts_with(name); });
    return meanings.size() > 1 ? bad_input("{} is ambiguous: it may be {}", quote(name), join(meanings, " or "))
                               : bad_input("unknown flag {}; see 'bc635ctl cyclictest --help'", quote(name));
}

}  // namespace

CyclictestFlags parse_cyclictest_flags(std::vector<std::string> arguments) {
    CyclictestFlags flags;
    const std::vector<CyclictestFlag> table = cyclictest_flag_table(flags);
    std::string letters = "+:";  // Keep the order of the words, and print nothing.
    std::vector<option> names;
    for (const CyclictestFlag& flag : table) {
        names.push_back({flag.name, flag.value_kind(), nullptr, kFirstLongFlag + static_cast<int>(names.size())});
        letters += flag.letter == 0 ? "" : flag.letter + std::string(flag.value_kind(), ':');
    }
    names.emplace_back();
    arguments.insert(arguments.begin(), "cyclictest");
    std::vector<char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });
    const int argc = static_cast<int>(arguments.size());
    for (optind = 1; optind < argc;) {
        const std::string_view word = argv[optind];
        const int code = getopt_long(argc, argv.data(), letters.c_str(), names.data(), nullptr);
        if (code == -1 && optind < argc) {
            throw bad_input("unexpected argument {}; see 'bc635ctl cyclictest --help'", quote(argv[optind]));
        }
        if (code == -1) {
            break;
        }
        const CyclictestFlag* flag = find_cyclictest_flag(table, code);
        if (flag == nullptr) {
            throw unusable_flag(table, word);
        }
        // Unlike getopt, cyclictest also takes an optional value from the next word.
        const bool takes_next = optarg == nullptr && flag->value_kind() == optional_argument && optind < argc &&
                                !arguments[optind].starts_with('-');
        const char* value = takes_next ? argv[optind++] : optarg;
        with_context(flag->names(),
                     [&] { flag->apply(value != nullptr ? CyclictestFlag::Text(value) : std::nullopt); });
    }
    return flags;
}

std::string cyclictest_help() {
    CyclictestFlags unused;
    std::string text =
        "Measure the host's timer with cyclictest's flags, and print as it does\n"
        "Usage: bc635ctl cyclictest [OPTIONS], or bc635-cyclictest [OPTIONS]\n\nOptions:\n";
    for (const CyclictestFlag& flag : cyclictest_flag_table(unused)) {
        if (!flag.help.empty()) {
            text += fmt::format("  {:26}{}\n", fmt::format("{} {}", flag.names(), flag.placeholder), flag.help);
        }
    }
    return text;
}

bool is_cyclictest_flag(std::string_view word) {
    CyclictestFlags unused;
    return std::ranges::any_of(cyclictest_flag_table(unused), [&](const CyclictestFlag& flag) {
        return word.starts_with("--") ? split(word.substr(2), '=')[0] == flag.name
                                      : word.starts_with(std::string{'-', flag.letter});
    });
}

}  // namespace bc635::cli
