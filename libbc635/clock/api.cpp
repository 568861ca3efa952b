#include <bc635/clock.hpp>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/client/folders.hpp"
#include "libbc635/clock/page_reader.hpp"

static_assert(sizeof(bc635_time) == 64);

int bc635_clock_open(const char* run_dir, bc635_clock** out) {
    if (out == nullptr) {
        return -EINVAL;
    }
    *out = nullptr;
    try {
        auto clock = std::make_unique<bc635_clock>();
        const int outcome = clock->reader.open(bc635::run_folders_to_try(run_dir == nullptr ? "" : run_dir));
        if (outcome == 0) {
            *out = clock.release();
        }
        return outcome;
    } catch (const std::bad_alloc&) {
        return -ENOMEM;
    }
}

int bc635_clock_now(bc635_clock* clock, bc635_time* out) {
    return clock == nullptr || out == nullptr ? -EINVAL : clock->reader.now<bc635::cpu_ticks>(*out);
}

int bc635_clock_now_unordered(bc635_clock* clock, bc635_time* out) {
    return clock == nullptr || out == nullptr ? -EINVAL : clock->reader.now<bc635::unordered_cpu_ticks>(*out);
}

int bc635_clock_convert(bc635_clock* clock, const timespec* realtime, bc635_time* out) {
    using bc635::kSecond;
    if (clock == nullptr || realtime == nullptr || out == nullptr || realtime->tv_nsec < 0 ||
        realtime->tv_nsec >= kSecond) {
        return -EINVAL;
    }
    if (realtime->tv_sec < 0 || realtime->tv_sec >= INT64_MAX / kSecond) {
        return -ERANGE;
    }
    return clock->reader.convert(realtime->tv_sec * kSecond + realtime->tv_nsec, *out);
}

void bc635_clock_close(bc635_clock* clock) {
    delete clock;
}

namespace bc635 {

std::string page_fault_text(int error_number) {
    switch (error_number) {
        case ENOENT:
            return "there is none; start bc635d, or name its folder with --run-dir or BC635_RUN_DIR";
        case ESTALE:
            return "it is from before the machine started; start bc635d";
        case EBADMSG:
            return "the file is cut short or is no clock page; start bc635d, which replaces it";
        case EPROTO:
            return "it has another layout version; use the libbc635 that came with the running bc635d";
        default:
            return errno_text(error_number);
    }
}

Clock::Clock(const std::string& run_dir) : clock_(nullptr, bc635_clock_close) {
    bc635_clock* opened = nullptr;
    if (const int outcome = bc635_clock_open(run_dir.c_str(), &opened); outcome != 0) {
        const std::vector<Path> folders = run_folders_to_try(run_dir);
        throw environment_error("cannot open the clock page in {}: {}", join({folders.begin(), folders.end()}, " or "),
                                page_fault_text(-outcome));
    }
    clock_.reset(opened);
}

Time Clock::convert(const timespec& realtime) const {
    Time time;
    const int outcome = bc635_clock_convert(clock_.get(), &realtime, &time);
    if (outcome == -EINVAL || outcome == -ERANGE) {
        throw bad_input("cannot convert a stamp that CLOCK_REALTIME has not shown in the last 10s");
    }
    if (outcome != 0) {
        fail(-outcome);
    }
    return time;
}

void Clock::fail(int error_number) {
    throw environment_error("cannot read the clock page: {}", page_fault_text(error_number));
}

}  // namespace bc635
