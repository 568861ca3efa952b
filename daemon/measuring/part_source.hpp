#pragma once

#include <bc635/result.hpp>

#include <functional>
#include <string>
#include <vector>

#include "daemon/log/log.hpp"
#include "daemon/service/names.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// One measurement as its store, the history, the metrics and the incidents know it, whoever takes its samples.
class PartSource : public Service {
public:
    using Listener = std::function<void(const Result& part)>;

    PartSource(Router& router, std::string name) : router_(router), name_(std::move(name)) {}

    const std::string& name() const noexcept { return name_; }
    /// Logs a line that says which measurement it is about. Any thread may call it.
    void note(LogLevel level, std::string_view message) const { log_line(level, about(name_, message)); }

    /// Every listener gets every later part, once.
    void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
    /// Takes a part now.
    virtual void collect() = 0;
    /// The same, and it leaves none of that part's spikes for the next, which will belong to another run.
    virtual void collect_to_end_run() { collect(); }
    /// The stalls that were in progress then. Later parts will hold them in full, so add them only to what is shown.
    virtual const Result& overdue() const noexcept = 0;
    /// If its samples are taken outside the daemon: how far the parts have got, for the checkpoint. Otherwise null.
    virtual Value bookmark() const { return {}; }

protected:
    void tell_listeners(const Result& part) {
        for (const Listener& listener : listeners_) {
            listener(part);
        }
        router_.forget_replies();
    }

private:
    Router& router_;
    std::string name_;
    std::vector<Listener> listeners_;
};

}  // namespace bc635::daemon
