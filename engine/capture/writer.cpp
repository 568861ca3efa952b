#include "engine/capture/writer.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <utility>

#include "engine/capture/options.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Large enough to make the system call cheap, and small enough to stay in the processor's cache.
constexpr std::size_t kBatchBytes = 256 * kKibibyte;
constexpr int kPipePatienceMs = 2000;

std::string file_header(const CapturedLink& link, const CaptureInstant& now, const std::optional<CaptureGap>& gap) {
    const std::string clock = describe_stamps(now.card);
    const bool by_hardware = link.stamps == Stamps::kHardware;
    std::vector<std::string> comments{
        fmt::format("Stamps are {}, converted to {}. A packet's comment holds until the next one. Its bounds cover "
                    "that conversion{}.",
                    by_hardware ? "the network card's own, or the kernel's where a comment says so" : "the kernel's",
                    clock, by_hardware ? "" : ", and not the network card's interrupt delay"),
        clock_note(now.card, now.host_ns, link.stamps)};
    if (gap && gap->end_ns) {
        comments.push_back(fmt::format("bc635 gap reason={} start={} end={}", gap->reason,
                                       format_precise_time(gap->start_ns), format_precise_time(*gap->end_ns)));
    }
    return pcapng::header(
        link,
        fmt::format("{}, stamped {}with {}", printable(link.interface), by_hardware ? "in hardware, " : "", clock),
        comments);
}

}  // namespace

CaptureWriter::CaptureWriter(std::unique_ptr<CaptureDestination> destination, const std::atomic<bool>& stopping)
    : destination_(std::move(destination)), limits_(destination_->limits()), stopping_(stopping) {}

void CaptureWriter::describe(const CapturedLink& link, const CaptureInstant& now,
                             const std::optional<CaptureGap>& gap) {
    now_ = now;
    write_batch();
    if (destination_->has_next()) {
        close_file();
    }
    write_statistics();
    if (std::exchange(in_section_, false)) {
        before_section_ = totals_;
    }
    link_ = link;
    notes_.set_stamps(link.stamps);
    if (gap) {
        unstated_gap_ = {unstated_gap_.value_or(*gap).start_ns, gap->end_ns, gap->reason};
    }
    header_room_ = file_header(link, now, unstated_gap_).size() + pcapng::Batch::kLongestComment;
    section_start_ns_ = now.card.unix_ns;
    notes_.forget();
    open_section();
}

void CaptureWriter::add(const CapturedPacket& packet, const bc635_time& time) {
    if (!has_room(packet.bytes.size() + pcapng::Batch::kMostOverhead)) [[unlikely]] {
        write_batch();
        if (!has_room(packet.bytes.size() + pcapng::Batch::kMostOverhead)) {
            close_file();
        }
    }
    const std::uint64_t drops = std::exchange(unmarked_drops_, 0);
    if (notes_.covers(time, packet.host_ns)) [[likely]] {
        batch_.add(packet, time.unix_ns, drops, {});
    } else {
        batch_.add(packet, time.unix_ns, drops, notes_.renew(time, packet.host_ns));
        now_.card = time;
        now_.host_ns = packet.host_ns;
    }
    if (batch_.whole().bytes >= kBatchBytes) {
        write_batch();
    }
}

void CaptureWriter::add_drops(std::uint64_t packets) noexcept {
    totals_.dropped_by_kernel += packets;
    unmarked_drops_ += packets;
}

void CaptureWriter::flush(const CaptureInstant& now) {
    now_ = now;
    write_batch();
    const bool has_packets = totals_.written > before_section_.written;
    const bool old = has_packets && now.monotonic_ns - opened_ns_ >= limits_.age_ns;
    const bool news =
        totals_.received() != recorded_.received() || totals_.dropped_by_interface != recorded_.dropped_by_interface;
    if (old || !has_room(pcapng::kStatisticsBytes) || needs_replacing()) {
        close_file();
    } else if (news && now.monotonic_ns - recorded_ns_ >= kSecond && !failing_) {
        write_statistics();
    }
}

void CaptureWriter::close(const CaptureInstant& now) {
    now_ = now;
    write_batch();
    close_file();
}

/// There is always room left for the closing statistics.
bool CaptureWriter::has_room(std::size_t bytes) const noexcept {
    return file_bytes_ + (in_section_ ? 0 : header_room_) + batch_.whole().bytes + bytes + pcapng::kStatisticsBytes <=
           limits_.bytes;
}

/// A file that someone has deleted would swallow packets, and keep the room that they meant to free.
bool CaptureWriter::needs_replacing() const noexcept {
    struct stat status {};
    return destination_->has_next() && file_.fd &&
           (given_up_ || (fstat(file_.fd.get(), &status) == 0 && status.st_nlink == 0));
}

bool CaptureWriter::open_section() {
    if (!file_.fd) {
        try {
            file_ = destination_->open_next(now_.card.unix_ns);
        } catch (const Error& error) {
            fail(error.what());
        }
        totals_.deleted = destination_->deleted();
        if (!file_.fd) {
            return false;
        }
        struct stat status {};
        is_pipe_ = fstat(file_.fd.get(), &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
        opened_ns_ = now_.monotonic_ns;
        ++totals_.files;
    }
    if (!in_section_ && write_block(file_header(link_, now_, unstated_gap_))) {
        unstated_gap_.reset();
        in_section_ = true;
        failing_ = false;
    }
    return in_section_;
}

[[gnu::noinline]] void CaptureWriter::write_batch() {
    const pcapng::Batch::Part whole = batch_.whole();
    if (whole.packets == 0) {
        return;
    }
    const std::size_t written = open_section() ? write_some(batch_.bytes()) : 0;
    const pcapng::Batch::Part saved = batch_.within(written);
    keep(saved.bytes, written);
    batch_.clear();
    totals_.written += saved.packets;
    if (saved.packets == whole.packets) {
        failing_ = false;
        return;
    }
    // The next packet that is saved must tell what the lost ones would have told.
    totals_.unwritten += whole.packets - saved.packets;
    unmarked_drops_ += whole.packets - saved.packets + whole.drops_marked - saved.drops_marked;
    notes_.forget();
}

void CaptureWriter::write_statistics() {
    if (in_section_) {
        if (write_block(
                pcapng::statistics({section_start_ns_, now_.card.unix_ns, totals_.written - before_section_.written,
                                    totals_.dropped() - before_section_.dropped(),
                                    totals_.dropped_by_interface - before_section_.dropped_by_interface}))) {
            recorded_ = totals_;
        }
        recorded_ns_ = now_.monotonic_ns;
    }
}

[[gnu::noinline]] void CaptureWriter::close_file() {
    write_statistics();
    if (std::exchange(in_section_, false)) {
        before_section_ = totals_;
        section_start_ns_ = now_.card.unix_ns;
    }
    // A network file system may report a failed write only now.
    if (file_.fd && ::close(file_.fd.release()) != 0) {
        fail(fmt::format("cannot finish {}: {}", quote(file_.name), errno_text()));
    }
    file_bytes_ = 0;
    given_up_ = false;
    notes_.forget();
}

bool CaptureWriter::write_block(std::string_view block) {
    const std::size_t written = write_some(block);
    keep(written == block.size() ? written : 0, written);
    return written == block.size();
}

std::size_t CaptureWriter::write_some(std::string_view bytes) {
    std::size_t done = 0;
    while (done < bytes.size() && !given_up_ && (!is_pipe_ || wait_for_pipe())) {
        // A pipe with any room takes PIPE_BUF bytes without blocking, so a stop is always noticed.
        const std::size_t size = std::min<std::size_t>(bytes.size() - done, is_pipe_ ? PIPE_BUF : bytes.size());
        if (const ssize_t taken = write(file_.fd.get(), bytes.data() + done, size); taken > 0) {
            done += taken;
        } else if (errno == EPIPE) {
            reader_left_ = given_up_ = true;
        } else if (errno != EINTR && !(is_pipe_ && errno == EAGAIN)) {
            fail(fmt::format("cannot write {}: {}", quote(file_.name), errno_text()));
            break;
        }
    }
    return done;
}

bool CaptureWriter::wait_for_pipe() {
    constexpr int kStepMs = 100;
    pollfd room{file_.fd.get(), POLLOUT, 0};
    for (int waited_ms = 0; poll(&room, 1, kStepMs) <= 0; waited_ms += stopping_ ? kStepMs : 0) {
        if (waited_ms >= kPipePatienceMs) {
            fail(fmt::format("cannot write {}: its reader has stopped reading", quote(file_.name)));
            given_up_ = true;
            return false;
        }
    }
    return true;
}

void CaptureWriter::fail(std::string message) {
    error_ = std::move(message);
    failing_ = true;
}

/// Takes back the start of a block that a failed write left.
void CaptureWriter::keep(std::size_t whole_bytes, std::size_t written_bytes) {
    file_bytes_ += whole_bytes;
    totals_.bytes += whole_bytes;
    if (written_bytes > whole_bytes) {
        const off_t end = lseek(file_.fd.get(), -static_cast<off_t>(written_bytes - whole_bytes), SEEK_CUR);
        // Nothing that followed a torn block could be read.
        given_up_ = end < 0 || ftruncate(file_.fd.get(), end) != 0;
    }
}

}  // namespace bc635
