#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/trace/events.hpp"

struct tep_handle;
struct tep_format_field;

namespace bc635 {

/// A kernel tracepoint, and where its record keeps the members of a TraceEvent.
struct Tracepoint {
    std::string system;
    std::string event;
    TraceEvent::Type type = TraceEvent::Type::kResume;
    const char* number_field = nullptr;
    const char* name_field = nullptr;
    std::string_view fixed_name;
    const char* function_field = nullptr;
    const char* timer_time_field = nullptr;

    std::string folder() const { return "events/" + system + "/" + event; }
    bool tells_of_owners() const noexcept { return type > TraceEvent::Type::kIdle; }
};

/// Those that explain a delay. A kernel may lack some.
std::vector<Tracepoint> known_tracepoints();

/// Turns the kernel's binary records into events, by the layouts that the kernel states.
class TraceDecoder {
public:
    /// Those interrupts get these names, also at their exit, and not their handlers'.
    explicit TraceDecoder(std::map<int, std::string_view> irq_names = {});

    /// `format` is the text of the tracepoint's format file. False if that lacks what is needed.
    bool learn(const Tracepoint& tracepoint, const std::string& format);
    /// Nothing for a record of no interest. The event's names last as long as the decoder.
    std::optional<TraceRecord> decode(std::span<const char> record, std::int64_t time_ns);

private:
    using Field = const tep_format_field*;
    struct Layout {
        TraceEvent::Type type = TraceEvent::Type::kResume;
        std::string_view fixed_name;
        Field pid = nullptr;
        Field number = nullptr;
        Field name = nullptr;
        Field next_name = nullptr;
        Field state = nullptr;
        Field priority = nullptr;
        Field next_priority = nullptr;
        Field flags = nullptr;
        Field function = nullptr;
        Field timer = nullptr;
        Field timer_time = nullptr;
        Field cpus = nullptr;
    };

    std::string_view text_of(Field field, std::span<const char> record);

    std::unique_ptr<tep_handle, void (*)(tep_handle*)> formats_;
    std::map<int, std::string_view> irq_names_;
    std::map<int, Layout> layouts_;
    std::set<std::string, std::less<>> names_;
};

}  // namespace bc635
