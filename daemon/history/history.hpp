#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/service/service.hpp"
#include "engine/history/writer.hpp"

namespace bc635::daemon {

/// Keeps every measurement's past, and answers the requests about it. It starts before the services that use it, and
/// is closed after they have stopped. Call it on the loop's thread; no call waits for the disk, or throws if that
/// fails.
class History final : public Service {
public:
    /// What it needs from the rest of the daemon.
    struct Sources {
        Action hold_folder;  ///< On the worker's thread, before each write.
        Action collect;      ///< Makes every measurement hand out a part.
        std::function<std::string()> first_measurement;
    };

    /// A cap of 0 keeps no history.
    History(const Facilities& facilities, std::uint64_t cap_bytes, Sources sources);

    /// Adds or replaces it, and writes at once. `written` runs on the loop when it is on disk, or has failed to get
    /// there: log it then, so that no crash leaves a logged incident out of the history.
    void record(const Incident& incident, Action written = {});
    /// Adds or replaces it, and writes at once. The measurements' own gaps need no call.
    void record(const Gap& gap);
    /// It goes with the next write. One a minute costs about 50 MB a year.
    void record(const TimeReading& reading) { feed_.add(reading); }
    /// Each part of a measurement, with the stalls that were then in progress.
    void add(const std::string& measurement, const Result& part, const Result& overdue);

    /// For `written`: empty if the last write reached the disk.
    std::string why_not_written() const { return cap_bytes_ == 0 ? "history_cap is 0" : error_.value_or(""); }

    /// The listener hears of the crash that `open` finds, which is then recorded and logged already.
    void on_crash(std::function<void(const Incident&)> listener) { crash_listener_ = std::move(listener); }

    /// The last step of a start: it marks the history as in use. It and `close` do wait for the disk.
    void open();
    void close();
    void reconfigure(std::uint64_t cap_bytes);

    /// Whether it can answer for a time before this daemon started, or over a day ago.
    bool reaches_beyond_memory(bool is_over_a_day) const;
    /// Adds `from` and `to` to the `histogram` and `spikes` requests, once the router has those.
    void serve_spans();
    /// Answers a `history`, `histogram` or `spikes` request.
    void answer(const Request& request, const Respond& respond);

    void add_status(Value& status) override;

private:
    struct Write;

    void tick();
    void write_soon(Action then = {});
    void write();
    void finish(Write& job, const std::exception_ptr& error);

    Facilities facilities_;
    Sources sources_;
    std::uint64_t cap_bytes_;
    HistoryFeed feed_;
    HistoryWriter writer_;  ///< It belongs to the worker's thread.
    std::function<void(const Incident&)> crash_listener_;
    std::vector<Action> after_write_;
    enum class Stage { kStarting, kOpen, kClosing } stage_ = Stage::kStarting;
    bool write_waiting_ = false;
    bool has_earlier_life_ = false;
    std::int64_t written_ns_ = 0;  ///< When the last write began, on the monotonic clock.
    std::uint64_t bytes_ = 0;
    std::optional<std::string> error_;
    std::string damage_;
    int waiting_answers_ = 0;
    Timer second_;
    Timer pause_;
    Worker reader_;
};

}  // namespace bc635::daemon
