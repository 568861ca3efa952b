#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/json_threads.hpp"

namespace bc635 {

bool is_jitterdebugger_json(const Value& file) {
    const Value& threads = file["cpu"];
    return threads.is_object() && !threads.members().empty() && !threads.members().front().second["count"].is_null() &&
           !threads.members().front().second["histogram"].is_null();
}

Result read_jitterdebugger_json(const Value& file, JsonThreads& threads) {
    Result result = read_json_header(file, "jitterdebugger");
    // This is the unit itself, and not a flag as in rt-tests. The keys of `cpu` number the threads, and name no CPU.
    const Value& resolution = file["sysinfo"]["resolution_in_ns"];
    const std::int64_t unit_ns = resolution.is_null() ? kMicrosecond : member_count(resolution, "resolution_in_ns");
    if (unit_ns < 1 || unit_ns > kSecond) {
        throw bad_input("resolution_in_ns is {}, which is no unit", unit_ns);
    }
    std::vector<JsonThread> all = threads.read(file, "cpu", unit_ns, unit_ns);
    const std::int64_t rows_end_ns = rows_end_of(all);
    for (JsonThread& thread : all) {
        add_counted_thread(result, std::move(thread), "count", unit_ns, rows_end_ns);
    }
    return result;
}

}  // namespace bc635
