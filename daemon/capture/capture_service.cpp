#include "daemon/capture/capture_service.hpp"

#include <algorithm>
#include <thread>

#include "daemon/capture/rotating_files.hpp"
#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

template <typename List>
auto* capture_named(List& captures, const std::string& name) {
    const auto found = std::ranges::find_if(captures, [&](const auto& one) { return one.spec.name == name; });
    return found == captures.end() ? nullptr : &*found;
}

}  // namespace

CaptureService::CaptureService(const Facilities& facilities, const CaptureOptions& options, IfMissing if_missing,
                               std::int64_t daemon_start_unix_ns, RecordGap record_gap, OpenFeed open_feed)
    : folders_(facilities.folders),
      loop_(facilities.loop),
      record_gap_(std::move(record_gap)),
      open_feed_(std::move(open_feed)),
      starting_since_ns_(daemon_start_unix_ns) {
    facilities.router.divert("histogram", "interface", [this](const Request& request, const Respond& respond) {
        if (!request.body["last"].is_null()) {
            throw bad_input(R"(a capture keeps no recent windows; give "interface" or "last")");
        }
        respond(success_line("result", to_value(find(request.text("interface")).arrivals())));
    });
    reconfigure(options, if_missing);
    starting_since_ns_.reset();
}

CaptureService::Change CaptureService::prepare(const CaptureOptions& options, IfMissing if_missing) const {
    Change change{.folder = options.folder.empty() ? folders_.state / "captures" : options.folder};
    std::error_code ignored;
    change.moved = change.folder != folder_ && !std::filesystem::equivalent(change.folder, folder_, ignored);
    for (const CaptureSpec& spec : options.captures) {
        if (change.moved || std::ranges::find(running_, spec, &Running::spec) == running_.end()) {
            change.starting.emplace_back(spec, plan(spec, change.folder, if_missing));
        }
    }
    if (!change.starting.empty() && change.moved) {
        // Two daemons in one folder would delete each other's files.
        change.folder_lock = lock_folder(change.folder, "capture", 0750);
    }
    return change;
}

void CaptureService::reconfigure(const CaptureOptions& options, IfMissing if_missing) {
    auto [folder, moved, folder_lock, starting] = prepare(options, if_missing);
    if (!starting.empty() && !feed_) {
        feed_ = open_feed_(folders_.run);
    }
    if (folder_lock || !std::exchange(regrouped_, true)) {
        regroup_captures(folders_.state / "captures", folder);
    }
    if (folder_lock) {
        folder_lock_ = std::move(folder_lock);
        folder_ = folder;
    }

    // The kernel keeps the new captures' packets while the old ones finish their files.
    std::list<Running> beginning;
    for (auto& [spec, its_plan] : starting) {
        auto mark = std::make_unique<CaptureMark>(folders_.state / "capture-marks" / spec.name);
        its_plan.mark = [file = mark.get()](std::int64_t until_ns) { file->write(until_ns, false); };
        const Running* const earlier = capture_named(running_, spec.name);
        auto capture = std::make_unique<Capture>(std::move(its_plan), *feed_,
                                                 earlier != nullptr ? earlier->capture.get() : nullptr);
        beginning.push_back({spec, std::move(mark), std::move(capture)});
    }
    std::list<Running> ending;
    for (auto next = running_.begin(); next != running_.end();) {
        const auto one = next++;
        if (moved || std::ranges::find(options.captures, one->spec) == options.captures.end()) {
            ending.splice(ending.end(), running_, one);
        }
    }
    finish(ending, beginning);
    while (!beginning.empty()) {
        begin(beginning.front(), capture_named(ending, beginning.front().spec.name));
        running_.splice(running_.end(), beginning, beginning.begin());
    }
}

void CaptureService::begin(Running& one, const Running* earlier) const {
    if (earlier != nullptr) {
        const CaptureProgress before = earlier->capture->progress();
        one.before_reload = packets_so_far(*earlier);
        one.capture->start(before.gaps, before.open_gap);
    } else if (std::optional<CaptureGap> gap = one.mark->gap(); gap || !starting_since_ns_) {
        one.capture->start({}, std::move(gap));
    } else {
        one.capture->start({}, CaptureGap{.start_ns = *starting_since_ns_, .reason = "start"});
    }
    log(LogLevel::kInfo, "capture {}: {} to {}", one.spec.name, one.spec.tap.interface, folder_.native());
}

CapturePlan CaptureService::plan(const CaptureSpec& spec, const Path& folder, IfMissing if_missing) const {
    CapturePlan plan{
        .options = spec.tap,
        .destination = std::make_unique<RotatingFiles>(folder, spec),
        .keeps_arrivals = true,
        .report = [name = spec.name](
                      const std::string& message) { log(LogLevel::kWarning, "capture {}: {}", name, message); },
        .report_gap =
            [this, name = spec.name, loop_thread = std::this_thread::get_id()](const CaptureGap& gap) {
                const Action record = std::bind_front(record_gap_, Gap{"", gap.start_ns, gap.end_ns, gap.reason, name});
                // At a start it must join the history's first write, or another crash could lose it.
                if (std::this_thread::get_id() == loop_thread) {
                    record();
                } else {
                    loop_.post(record);
                }
                log(gap.reason == "crash" ? LogLevel::kWarning : LogLevel::kInfo, "capture {}: {}", name,
                    describe_gap(gap));
            }};
    try {
        plan.tap = std::make_unique<Tap>(spec.tap);
    } catch (const InterfaceDown&) {
        // At boot, the daemon may start before the network.
        return plan;
    } catch (const Error& error) {
        if (if_missing == IfMissing::kFail || interface_exists(spec.tap.interface)) {
            throw in_context("capture " + spec.name, error);
        }
        plan.report(error.what());
    }
    return plan;
}

void CaptureService::finish(std::list<Running>& captures, const std::list<Running>& successors) {
    for (const Running& one : captures) {
        one.capture->request_stop();
    }
    for (const Running& one : captures) {
        one.capture->stop();
        const CaptureProgress progress = one.capture->progress();
        if (capture_named(successors, one.spec.name) == nullptr) {
            one.mark->write(progress.accounted_until_ns, true);
        }
        log(LogLevel::kInfo, "capture {}: {}", one.spec.name, describe_totals(progress.totals));
    }
}

CaptureTotals CaptureService::packets_so_far(const Running& one) {
    const CaptureTotals own = one.capture->progress().totals;
    const CaptureTotals before = one.before_reload.value_or(CaptureTotals{});
    return {.written = before.written + own.written,
            .dropped_by_kernel = before.dropped_by_kernel + own.dropped_by_kernel,
            .unwritten = before.unwritten + own.unwritten,
            .dropped_by_interface = before.dropped_by_interface + own.dropped_by_interface,
            .deleted = {before.deleted.files + own.deleted.files, before.deleted.packets + own.deleted.packets}};
}

void CaptureService::add_status(Value& status) {
    Value captures;
    for (const auto& [spec, mark, capture, before] : running_) {
        const CaptureProgress progress = capture->progress();
        Value counters = progress_to_value(spec.tap, progress);
        if (before) {
            counters.set("before_reload", Value::Object{{"written", before->written},
                                                        {"dropped_by_kernel", before->dropped_by_kernel},
                                                        {"unwritten", before->unwritten},
                                                        {"dropped_by_interface", before->dropped_by_interface},
                                                        {"deleted_files", before->deleted.files},
                                                        {"deleted_packets", before->deleted.packets}});
        }
        captures.set(spec.name, std::move(counters));
        const bool awaited = !progress.link_fault.empty() && progress.outages == 0;
        const std::string link_fault =
            awaited && !interface_exists(spec.tap.interface)
                ? fmt::format("there is no interface {}; waiting for it", quote(spec.tap.interface))
                : progress.link_fault;
        for (const std::string& fault : {link_fault, progress.write_fault, progress.stamping_fault}) {
            if (!fault.empty()) {
                add_warning(status, fmt::format("capture {}: {}", spec.name, fault));
            }
        }
        if (progress.totals.dropped_by_kernel > 0) {
            add_warning(status, fmt::format("capture {}: the kernel has dropped {} packets; raise its 'buffer', or "
                                            "narrow its 'filter' or 'snaplen'",
                                            spec.name, format_count(progress.totals.dropped_by_kernel)));
        }
        if (progress.totals.dropped_by_interface > 0) {
            add_warning(
                status,
                fmt::format("capture {}: the interface has lost {} packets, before the filter; see 'ethtool -S'",
                            spec.name, format_count(progress.totals.dropped_by_interface)));
        }
    }
    if (!captures.is_null()) {
        status.set("captures", std::move(captures));
    }
}

const Capture& CaptureService::find(const std::string& name) const {
    auto found = std::ranges::find_if(running_, [&](const Running& one) { return one.spec.name == name; });
    if (found == running_.end()) {
        found = std::ranges::find_if(running_, [&](const Running& one) { return one.spec.tap.interface == name; });
    }
    if (found != running_.end()) {
        return *found->capture;
    }
    const std::vector<std::string> names = mapped(running_, [](const Running& one) { return one.spec.name; });
    throw Refusal(refusal::kNotFound,
                  fmt::format("the daemon does not capture {}; {}", quote(name),
                              names.empty() ? "start it with --capture IFACE" : "it has " + join(names, ", ")));
}

}  // namespace bc635::daemon
