#include "engine/sources/registry.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

SourceTypes& registered_types() {
    static SourceTypes types;
    return types;
}

bool may_serve(const SourceTraits& traits, const MeasureOptions& options) {
    return options.names_source() ? std::ranges::count(traits.names, options.source) > 0 : traits.automatic;
}

void require_traits(const SourceType& type, const MeasureOptions& options) {
    const SourceTraits& traits = type.traits;
    const std::string& name = options.names_source() ? options.source : traits.names.front();
    if (!traits.takes_alarm && options.alarm != "auto") {
        throw bad_input("--alarm {} needs a card, and the source is {}; drop it, or try --source sim", options.alarm,
                        name);
    }
    if (!traits.own_device && !options.device.empty()) {
        throw bad_input("the source {} has no PCI address or other device; leave out --device", name);
    }
    if (!options.device.empty()) {
        // Another source may have read it.
        with_context(options.names_source() ? "--device" : "--device without --source",
                     [&] { return type.parse_device(options.device); });
    }
    if (!traits.simulated && (!options.sim_neighbour.empty() || !options.sim_events.empty())) {
        throw bad_input("--sim-neighbour and --sim-event need --source sim, and the source is {}", name);
    }
    if (!traits.takes_phase && options.phase_ns) {
        throw bad_input("the source {} cannot place its alarms; leave out --phase", name);
    }
}

}  // namespace

void register_sources(SourceTypes types) {
    registered_types() = std::move(types);
}

const SourceTypes& source_types() {
    return registered_types();
}

const SourceType& choose_source(const MeasureOptions& options, const SystemRoots& roots) {
    for (const SourceType* type : source_types()) {
        if (may_serve(type->traits, options) && (options.names_source() || type->is_present(options, roots))) {
            require_traits(*type, options);
            return *type;
        }
    }
    throw bad_input("there is no source {}", quote(options.source));
}

void check_source_options(const MeasureOptions& options) {
    std::exception_ptr first_refusal;
    for (const SourceType* type : source_types()) {
        try {
            if (may_serve(type->traits, options)) {
                require_traits(*type, options);
                type->check(options);
                return;
            }
        } catch (const Error&) {
            first_refusal = first_refusal ? first_refusal : std::current_exception();
        }
    }
    if (first_refusal) {
        std::rethrow_exception(first_refusal);
    }
}

std::optional<std::int64_t> only_period(const MeasureOptions& options) {
    for (const SourceType* type : source_types()) {
        if (options.names_source() && may_serve(type->traits, options)) {
            return type->traits.only_period_ns;
        }
    }
    return std::nullopt;
}

std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options, const SystemRoots& roots) {
    const SourceType& type = choose_source(options, roots);
    type.check(options);
    return type.open(options, roots);
}

}  // namespace bc635
