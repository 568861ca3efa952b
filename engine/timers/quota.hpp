#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <map>

namespace bc635::timers {

/// Something that processes take shares of, with a limit for each process and one for all.
class Quota {
public:
    Quota(std::size_t limit, std::size_t limit_per_process) : limit_(limit), limit_per_process_(limit_per_process) {}

    /// 0, or EDQUOT if the process would have more than its share, or EBUSY if there is not enough left.
    int take(pid_t process, std::size_t amount) {
        const auto held = held_.find(process);
        if ((held == held_.end() ? 0 : held->second) + amount > limit_per_process_) {
            return EDQUOT;
        }
        if (taken_ + amount > limit_) {
            return EBUSY;
        }
        held_[process] += amount;
        taken_ += amount;
        return 0;
    }

    void give_back(pid_t process, std::size_t amount) {
        taken_ -= amount;
        if ((held_[process] -= amount) == 0) {
            held_.erase(process);
        }
    }

    std::size_t taken() const noexcept { return taken_; }
    std::size_t limit() const noexcept { return limit_; }

private:
    std::size_t limit_;
    std::size_t limit_per_process_;
    std::size_t taken_ = 0;
    std::map<pid_t, std::size_t> held_;
};

}  // namespace bc635::timers
