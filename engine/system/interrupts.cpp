#include "engine/system/interrupts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

using Words = std::span<const std::string_view>;

std::optional<int> to_index(std::string_view text) {
    const std::optional<std::int64_t> number = to_integer(text);
    if (!number || *number < 0 || *number > std::numeric_limits<int>::max()) {
        return std::nullopt;
    }
    return static_cast<int>(*number);
}

std::string join_words(Words pieces) {
    return join({pieces.begin(), pieces.end()}, " ");
}

std::vector<std::string> split_handlers(std::string_view list) {
    std::vector<std::string> handlers;
    for (const std::string_view name : split(list, ',')) {
        if (!trim(name).empty()) {
            handlers.emplace_back(trim(name));
        }
    }
    return handlers;
}

/// "20-fasteoi" on x86, "Level" on ARM, and a bare "-edge" after a chip that numbers nothing. Not "1-0020", which is a
/// device on an I2C bus.
bool is_trigger(std::string_view word) {
    const std::size_t dash = word.find('-');
    return word == "Level" || word == "Edge" || word.ends_with("-edge") || word.ends_with("-level") ||
           word.ends_with("-fasteoi") ||
           (dash != std::string_view::npos && to_index(word.substr(0, dash)) && !to_integer(word.substr(dash + 1), 16));
}

/// The controller comes first, then its own number for the line and the trigger, either of which may be missing.
Words handler_words(Words description) {
    const Words rest = description.subspan(description.empty() ? 0 : 1);
    auto last = std::ranges::find_if(rest, is_trigger);
    if (last == rest.end()) {
        last = std::ranges::find_if(rest, [](std::string_view word) { return to_index(word).has_value(); });
    }
    return last == rest.end() ? rest : Words(last + 1, rest.end());
}

std::optional<InterruptLine> parse_interrupt_line(std::string_view text, std::size_t cpus) {
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) {
        return std::nullopt;
    }
    InterruptLine line{.name = std::string(trim(text.substr(0, colon)))};
    line.number = to_index(line.name);
    const std::vector<std::string_view> fields = words(text.substr(colon + 1));
    Words rest = fields;
    for (; !rest.empty() && line.counts.size() < cpus; rest = rest.subspan(1)) {
        const std::optional<std::int64_t> count = to_integer(rest.front());
        if (!count || *count < 0) {
            break;
        }
        line.counts.push_back(*count);
    }
    line.description = join_words(rest);
    if (line.number) {
        line.handlers = split_handlers(join_words(handler_words(rest)));
    }
    return line.counts.empty() ? std::nullopt : std::optional(std::move(line));
}

}  // namespace

std::uint64_t InterruptLine::total() const noexcept {
    return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

const InterruptLine* InterruptTable::find(int number) const noexcept {
    const auto found = std::ranges::find_if(lines, [&](const InterruptLine& line) { return line.number == number; });
    return found == lines.end() ? nullptr : &*found;
}

InterruptTable parse_interrupts(std::string_view text) {
    InterruptTable table;
    const std::vector<std::string_view> rows = split(text, '\n');
    for (const std::string_view heading : words(rows.front())) {
        if (const std::optional<int> cpu = heading.starts_with("CPU") ? to_index(heading.substr(3)) : std::nullopt) {
            table.cpus.push_back(*cpu);
        }
    }
    for (const std::string_view row : Words(rows).subspan(1)) {
        if (std::optional<InterruptLine> line = parse_interrupt_line(row, table.cpus.size())) {
            table.lines.push_back(std::move(*line));
        }
    }
    return table;
}

InterruptTable read_interrupts(const Path& procfs) {
    return parse_interrupts(read_attribute(procfs / "interrupts").value_or(""));
}

std::optional<InterruptLine> read_interrupt_line(int number, const Path& sysfs, const Path& procfs) {
    const std::string name = std::to_string(number);
    const Path folder = sysfs / "kernel/irq" / name;
    const std::optional<std::string> counts = read_attribute(folder / "per_cpu_count");
    const std::optional<std::string> actions = read_attribute(folder / "actions");
    if (!counts || !actions) {
        const InterruptTable table = read_interrupts(procfs);
        const InterruptLine* line = table.find(number);
        return line != nullptr ? std::optional(*line) : std::nullopt;
    }
    InterruptLine line{.name = name, .number = number, .handlers = split_handlers(*actions)};
    for (const std::string_view count : split(*counts, ',')) {
        line.counts.push_back(to_integer(count).value_or(0));
    }
    return line;
}

std::vector<std::string> other_handlers(std::string_view own, std::vector<std::string> handlers) {
    // Just one, since a second device under the same driver may have the same name.
    if (const auto found = std::ranges::find(handlers, own); found != handlers.end()) {
        handlers.erase(found);
    }
    return handlers;
}

std::vector<pid_t> find_interrupt_threads(int number, std::string_view handler, const Path& procfs) {
    constexpr std::size_t kShortenedName = 15;
    const auto is_named = [](std::string_view name, std::string_view full) {
        return name == full || name == full.substr(0, kShortenedName);
    };
    const std::string primary = fmt::format("irq/{}-{}", number, handler);
    const std::string secondary = fmt::format("irq/{}-s-{}", number, handler);
    std::vector<pid_t> threads;
    for (const std::string& entry : list_folder(procfs)) {
        const std::optional<int> pid = to_index(entry);
        if (!pid) {
            continue;
        }
        const std::string name = read_attribute(procfs / entry / "comm").value_or("");
        // Any process can take such a name, but only the kernel's threads have no command line.
        if ((is_named(name, primary) || is_named(name, secondary)) &&
            read_attribute(procfs / entry / "cmdline").value_or("").empty()) {
            threads.push_back(*pid);
        }
    }
    return threads;
}

}  // namespace bc635
