#include "engine/probes/probe.hpp"

#include "engine/system/cpus.hpp"
#include "engine/system/machine.hpp"

namespace bc635 {

std::vector<int> cpus_to_take_in_turn(const ProbeOptions& options) {
    require_usable_cpus(options.measure.cpus);
    return options.measure.cpus.empty() ? choose_cpus(read_cpu_sets(), false, true) : options.measure.cpus;
}

Result begin_probe_result(std::string kind, const ProbeOptions& options, const std::vector<int>& cpus,
                          const RealtimeGrants& grants) {
    if (options.measure.strict) {
        require_all_granted(grants.denials);
    }
    Result result{.kind = std::move(kind),
                  .label = options.measure.label,
                  .source = "host",
                  .simulated = false,
                  .started_unix_ns = now_ns(CLOCK_REALTIME),
                  .warnings = grants.denials};
    result.conditions.set("cpus", format_cpu_list(cpus));
    result.conditions.update(grants.conditions).update(MachineState(cpus).conditions());
    return result;
}

}  // namespace bc635
