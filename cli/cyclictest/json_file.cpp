#include "cli/cyclictest/json_file.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <array>
#include <cmath>

#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

std::string local_mail_time(std::int64_t unix_ns) {
    const std::time_t seconds = unix_ns / kSecond;
    std::tm parts{};
    std::array<char, 64> text{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %T %z", localtime_r(&seconds, &parts));
    return text.data();
}

Value rt_tests_sysinfo() {
    utsname system{};
    uname(&system);
    return Value::Object{
        {"sysname", system.sysname}, {"nodename", system.nodename},
        {"release", system.release}, {"version", system.version},
        {"machine", system.machine}, {"realtime", read_integer_attribute("/sys/kernel/realtime").value_or(0)}};
}

std::int64_t numa_node_of(int cpu) {
    for (const std::string& name : list_folder(fmt::format("/sys/devices/system/cpu/cpu{}", cpu))) {
        if (name.starts_with("node")) {
            return to_integer(name.substr(4)).value_or(-1);
        }
    }
    return -1;
}

Value rt_tests_thread(const ThreadLog& log, std::optional<int> cpu, bool names_node) {
    const CyclictestColumn column = log.whole_column();
    Value::Object rows;
    for (const auto& [row, count] : column.rows) {
        rows.emplace_back(std::to_string(row), count);
    }
    return Value::Object{{"histogram", rows},
                         {"cycles", column.count},
                         {"min", column.minimum},
                         {"max", column.maximum},
                         {"avg", std::round(log.mean() * 100) / 100},
                         {"cpu", cpu.value_or(-1)},
                         {"node", cpu && names_node ? numa_node_of(*cpu) : -1}};
}

}  // namespace

std::string format_cyclictest_json(const CyclictestFlags& flags, const std::string& command, const Result& result,
                                   const std::deque<ThreadLog>& logs, int exit_status) {
    Value::Object threads;
    for (std::size_t number = 0; number < logs.size(); ++number) {
        threads.emplace_back(std::to_string(number),
                             rt_tests_thread(logs[number], result.series[number].cpu, !flags.smp));
    }
    return to_indented_json(Value::Object{{"file_version", 1},
                                          {"cmdline:", command},
                                          {"rt_test_version:", "2.40"},  // The release whose format this is.
                                          {"start_time", local_mail_time(result.started_unix_ns.value_or(0))},
                                          {"end_time", local_mail_time(now_ns(CLOCK_REALTIME))},
                                          {"return_code", exit_status},
                                          {"sysinfo", rt_tests_sysinfo()},
                                          {"num_threads", logs.size()},
                                          {"resolution_in_ns", flags.nanoseconds ? 1 : 0},
                                          {"thread", threads}});
}

}  // namespace bc635::cli
