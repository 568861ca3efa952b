#include "daemon/applications/memory_reader.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

using loops::Entry;
using loops::Memory;

/// Of one reading. Up to twice as many are logged, and always this many of the worst.
constexpr std::ptrdiff_t kWorstLateWakeups = 128;
constexpr std::uint64_t kMostUnloggedSpikes = 1U << 20;
/// The work that one reading may spend on giving skipped cycles their lateness. The rest count as of unknown latency.
constexpr std::int64_t kMostSpreadingSteps = 1'000'000;

void require_possible(bool holds, const char* what) {
    if (!holds) {
        throw bad_input("{} is impossible", what);
    }
}

}  // namespace

loops::Mapping MemoryReader::map(int fd) {
    // The seals come first: only memory has any, and asking another file system could block. Huge pages can be missing.
    const int seals = fcntl(fd, F_GET_SEALS);
    struct stat status {};
    struct statfs system {};
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstatfs(fd, &system) != 0 || system.f_type != TMPFS_MAGIC ||
        fstat(fd, &status) != 0 || status.st_size != sizeof(Memory)) {
        throw bad_input("it is not sealed memory of {} bytes", sizeof(Memory));
    }
    loops::Mapping mapping = loops::map_loop_memory(fd);
    if (!mapping) {
        throw environment_error("cannot map it: {}", errno_text());
    }
    return mapping;
}

MemoryReader::MemoryReader(Memory& memory, const loops::Hello& hello, std::int64_t now)
    : memory_(memory),
      period_ns_(hello.period_ns),
      deadline_ns_(hello.deadline_ns),
      opened_ns_(std::clamp<std::int64_t>(hello.opened_ns, 0, now)),
      unread_since_ns_(std::clamp(memory.read_ns.load(), opened_ns_, now)),
      tail_(memory.tail),
      given_{memory.given[0], memory.given[1]},
      spill_taken_(std::make_unique<loops::Accounts>(memory.spill_taken)) {
    if (std::ranges::max(given_) > most_cycles(now)) {
        given_ = {};
        damage_ = "a count is impossible";
    }
}

/// No pair of calls is this quick. The rest allows for what is written while the memory is being read.
std::uint64_t MemoryReader::most_cycles(std::int64_t now) const {
    return (now - opened_ns_) / 4 + (std::uint64_t{1} << 30);
}

std::vector<LateWakeup> MemoryReader::read(const Look& look) {
    std::vector<LateWakeup> late;
    hung_ns_ = 0;
    steps_left_ = kMostSpreadingSteps;
    try {
        if (!damage_.empty()) {
            return late;
        }
        require_possible(memory_.protocol == loops::kLoopProtocol, "its version");
        memory_.spike_ns = look.spike_ns;
        const std::int64_t last_call_ns = memory_.last_call_ns;
        const std::int64_t next_due_ns = memory_.next_due_ns;
        const std::int64_t working_since_ns = memory_.working_since_ns;
        read_entries(look, late);
        has_begun_ = last_call_ns != 0;
        require_possible(!has_begun_ || (last_call_ns >= opened_ns_ && last_call_ns <= look.now_ns + kHour &&
                                         next_due_ns >= -loops::kLatestNs && working_since_ns >= 0),
                         "a time");
        if (!has_begun_ || std::max(last_call_ns, next_due_ns) > look.now_ns - loops::kHungNs || is_closed()) {
            return late;
        }
        if (memory_.last_call_ns != last_call_ns) {
            read_entries(look, late);  // It has just come back, and its stall must show one way or the other.
            return late;
        }
        hung_ns_ = std::min(look.now_ns - next_due_ns, loops::kLatestNs);
        working_ns_ =
            working_since_ns == 0
                ? std::nullopt
                : std::optional(std::clamp<std::int64_t>(look.now_ns - working_since_ns, 0, loops::kLatestNs));
    } catch (const Error& error) {
        damage_ = error.what();
    }
    return late;
}

void MemoryReader::read_entries(const Look& look, std::vector<LateWakeup>& late) {
    const std::uint64_t head = memory_.head;
    require_possible(head - tail_ <= Memory::kRoom, "its place in the ring");
    for (; tail_ != head; ++tail_) {
        const Entry entry = memory_.ring[tail_ % Memory::kRoom];
        std::atomic_signal_fence(std::memory_order_seq_cst);  // Or the compiler could read it again after the checks.
        add(entry, look, late);
    }
    // Now that the ring has room, the program leaves the spill alone for long enough to copy it.
    memory_.tail = tail_;
    memory_.given[0] = given_[0];
    memory_.given[1] = given_[1];
    memory_.read_ns = look.now_ns;
    read_spill(look);
}

void MemoryReader::add(const Entry& entry, const Look& look, std::vector<LateWakeup>& late) {
    using enum Entry::Kind;
    require_possible(entry.kind >= kWoke && entry.kind <= kBadDue && entry.at_ns >= opened_ns_ &&
                         entry.at_ns <= look.now_ns + kHour && entry.value_ns <= loops::kLatestNs &&
                         entry.value_ns >= (entry.kind == kWoke ? loops::kEarliestNs : 0) && entry.detail >= 0,
                     "a sample");
    if (entry.kind == kWoke) {
        add_wakeup(entry, look, late);
    } else if (entry.kind == kDone) {
        tallies_[1].add_sample(entry.value_ns, entry.at_ns + look.unix_offset_ns);
        deadline_misses_ += entry.detail != 0 ? 1 : 0;
        last_done_ns_ = entry.at_ns;
        ++given_[1];
    } else if (entry.kind == kBadDue) {
        ++bad_dues_;
        ++given_[0];
    } else {
        require_possible(given_[0] + entry.detail <= most_cycles(look.now_ns) &&
                             entry.detail <= (look.now_ns + kHour - entry.at_ns) / period_ns_ + 1,
                         "a count of skipped cycles");
        given_[0] += entry.detail;
        skipped_ = entry;
        if (steps_left_ > 0) {
            steps_left_ -= std::min<std::int64_t>(entry.detail, bucket_layout::kSize);
            tallies_[0].add_missed(entry.value_ns, period_ns_, entry.detail);
        } else {
            tallies_[0].counts().missed += entry.detail;
            tallies_[0].counts().unarmed += entry.detail;
        }
    }
}

void MemoryReader::add_wakeup(const Entry& entry, const Look& look, std::vector<LateWakeup>& late) {
    require_possible(entry.cpu >= -1 && entry.cpu < kMostCpus && entry.detail <= 1 << 30, "a thread or a CPU");
    tallies_[0].add_sample(entry.value_ns, entry.at_ns + look.unix_offset_ns);
    ++given_[0];
    LateWakeup wakeup{entry.at_ns, entry.value_ns, last_done_ns_, entry.cpu, static_cast<int>(entry.detail)};
    if (const Entry skipped = std::exchange(skipped_, {});
        skipped.detail > 0 && skipped.at_ns + skipped.value_ns == entry.at_ns) {
        wakeup.resumed_ns = wakeup.due_ns();
        wakeup.last_skipped_ns = skipped.at_ns + (skipped.detail - 1) * period_ns_;
        wakeup.latency_ns = skipped.value_ns;
    }
    const LateWakeup last = std::exchange(last_wakeup_, wakeup);
    if (entry.cpu >= 0) {
        cpus_.insert(entry.cpu);
        thread_ = wakeup.thread;
    }
    // A stall is one spike, however many cycles it takes to catch up with.
    const bool catches_up = last.latency_ns > look.spike_ns && wakeup.due_ns() > last.due_ns() &&
                            wakeup.due_ns() <= last.woke_ns && wakeup.latency_ns < last.latency_ns;
    if (wakeup.latency_ns > look.spike_ns && !catches_up) {
        if (std::ssize(late) == 2 * kWorstLateWakeups) {
            std::ranges::nth_element(late, late.begin() + kWorstLateWakeups, std::greater{}, &LateWakeup::latency_ns);
            late.resize(kWorstLateWakeups);
            unlogged_spikes_ += kWorstLateWakeups;
        }
        late.push_back(wakeup);
    }
}

void MemoryReader::read_spill(const Look& look) {
    const std::uint64_t writes = memory_.spill_writes;
    spill_waits_ = writes != spill_writes_;
    if (!spill_waits_ || (writes % 2 == 1 && !look.is_last)) {
        return;
    }
    auto spill = memory_.spill.settled();
    loops::fence(std::memory_order_acquire);
    if (memory_.spill_writes != writes && !look.is_last) {
        return;
    }
    Result more = spill->since(*spill_taken_, most_cycles(look.now_ns), look.unix_offset_ns);
    Counts given = given_;
    for (std::size_t index = 0; index < given.size(); ++index) {
        Series& series = more.series[index];
        given[index] += series.count() + series.missed;
        if (series.max_ns) {
            series.max_at_unix_ns = series.max_at_unix_ns.value_or(look.now_ns + look.unix_offset_ns);
            series.timeline = {{*series.max_at_unix_ns / kSecond * kSecond, kSecond, series.count(), *series.max_ns}};
        }
    }
    require_possible(std::ranges::max(given) <= most_cycles(look.now_ns), "a count");
    for (const Bucket& bucket : more.series[0].histogram.buckets()) {
        unlogged_spikes_ += bucket.low_ns >= look.spike_ns ? bucket.count : 0;
    }
    rest_.merge(more);
    given_ = given;
    memory_.spill_taken = *spill;
    memory_.given[0] = given_[0];
    memory_.given[1] = given_[1];
    spill_taken_ = std::move(spill);
    spill_writes_ = writes;
    spill_waits_ = false;
}

Result MemoryReader::take() {
    Result part = std::exchange(rest_, loops::empty_loop_result());
    part.series[0].merge(tallies_[0].drain());
    part.series[1].merge(tallies_[1].drain());
    part.merge({.figures = Value::Object{{kDeadlineMisses, std::exchange(deadline_misses_, 0)}}});
    loops::count_bad_dues(part, std::exchange(bad_dues_, 0));
    if (const std::uint64_t unlogged = std::exchange(unlogged_spikes_, 0); unlogged > 0) {
        part.spikes.culprits = {{kUntracedKind, kUnloggedName, std::min(unlogged, kMostUnloggedSpikes)}};
    }
    return part;
}

Result MemoryReader::overdue() const {
    if (hung_ns_ == 0) {
        return spill_waits_ && damage_.empty()
                   ? Result{.complete = false, .warnings = {"some of the loop's samples could not be read yet"}}
                   : Result{};
    }
    Result stall{.complete = false,
                 .warnings = {"the loop hangs or has paused, so its stall may be longer than it shows"},
                 .series = loops::empty_loop_result().series};
    Series& latency = stall.series[0];
    latency.add_sample(hung_ns_);
    latency.missed = hung_ns_ / period_ns_;
    std::vector<Bucket> passed;
    bucket_layout::spread_missed(hung_ns_ - period_ns_, period_ns_, latency.missed, [&](auto index, auto count) {
        passed.push_back(bucket_layout::bucket_at(index, count));
    });
    std::for_each(passed.rbegin(), passed.rend(), [&](const Bucket& bucket) { latency.missed_histogram.add(bucket); });
    if (working_ns_) {
        stall.series[1].add_sample(*working_ns_);
        stall.figures.set(kDeadlineMisses, hung_ns_ + period_ns_ > deadline_ns_ ? 1 : 0);
    }
    return stall;
}

}  // namespace bc635::daemon
