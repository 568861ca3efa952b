#include "libbc635/result/spike_writer.hpp"

#include <algorithm>
#include <functional>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/culprits.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// A cause and a culprit have these keys only where they are known.
template <typename Blamed>
void set_details(Value& value, const Blamed& blamed, const std::vector<std::string>& stack) {
    if (!blamed.policy.empty()) {
        value.set("policy", blamed.policy);
    }
    if (blamed.priority) {
        value.set("priority", blamed.priority);
    }
    if (!blamed.owner.empty()) {
        value.set("owner", blamed.owner);
    }
    if (!stack.empty()) {
        value.set("stack", stack);
    }
}

}  // namespace

Value spikes_value(const std::vector<Spike>& spikes) {
    Value::Array list;
    for (const Spike& spike : spikes) {
        Value::Array causes;
        for (const Cause& cause : spike.causes) {
            causes.emplace_back(Value::Object{
                {"kind", cause.kind}, {"name", cause.name}, {"duration_ns", cause.duration_ns}, {"pid", cause.pid}});
            set_details(causes.back(), cause, cause.stack);
        }
        list.emplace_back(Value::Object{{"time", format_precise_time(spike.unix_ns)},
                                        {"cpu", spike.cpu},
                                        {"stage", spike.stage},
                                        {"latency_ns", spike.latency_ns}})
            .set("causes", std::move(causes));
    }
    return list;
}

Value culprits_value(const std::vector<Culprit>& culprits) {
    Value::Array list;
    for (const Culprit& culprit : culprits) {
        list.emplace_back(Value::Object{{"kind", culprit.kind},
                                        {"name", unless_empty(culprit.name)},
                                        {"spikes", culprit.spikes},
                                        {"total_ns", culprit.total_ns},
                                        {"worst_ns", culprit.worst_ns}});
        if (!culprit.call.empty()) {
            list.back().set("call", culprit.call);
        }
        set_details(list.back(), culprit, usual_stack(culprit).stack);
        Value::Array stacks;
        for (const StackShare& share : culprit.stacks) {
            stacks.emplace_back(
                Value::Object{{"spikes", share.spikes}, {"total_ns", share.total_ns}, {"stack", share.stack}});
        }
        if (!stacks.empty()) {
            list.back().set("stacks", std::move(stacks));
        }
    }
    return list;
}

std::vector<Spike> worst_spikes(const SpikeLog& log, std::size_t most) {
    std::vector<Spike> spikes = log.kept;
    std::ranges::stable_sort(spikes, std::greater{}, &Spike::latency_ns);
    spikes.resize(std::min(spikes.size(), most));
    return spikes;
}

std::vector<Spike> latest_spikes(const SpikeLog& log, std::size_t most) {
    return {log.kept.rbegin(), log.kept.rbegin() + static_cast<std::ptrdiff_t>(std::min(log.kept.size(), most))};
}

std::optional<std::string> no_causes_warning(const Result& result) {
    const auto found = std::ranges::find_if(
        result.warnings, [](const std::string& warning) { return warning.starts_with(kNoCausesWarning); });
    return found == result.warnings.end() ? std::nullopt : std::optional(*found);
}

}  // namespace bc635
