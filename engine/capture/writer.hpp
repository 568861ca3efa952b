#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "engine/capture/clock_notes.hpp"
#include "engine/capture/destination.hpp"
#include "engine/capture/pcapng.hpp"

namespace bc635 {

/// One instant on three clocks.
struct CaptureInstant {
    bc635_time card{};
    std::int64_t host_ns = 0;
    std::int64_t monotonic_ns = 0;
};

/// Every packet that passed the filter is in exactly one of the first three.
struct CaptureTotals {
    std::uint64_t written = 0;
    std::uint64_t dropped_by_kernel = 0;
    std::uint64_t unwritten = 0;  ///< Taken from the kernel, and then refused by the disk or the pipe.
    std::uint64_t bytes = 0;
    std::uint64_t files = 0;
    std::uint64_t dropped_by_interface = 0;  ///< Whatever the filter would have said.
    CaptureDeletions deleted;

    std::uint64_t dropped() const noexcept { return dropped_by_kernel + unwritten; }
    std::uint64_t received() const noexcept { return written + dropped(); }
};

/// Writes packets as pcapng, in batches. A failed write is counted, and leaves the file ending at a whole block.
class CaptureWriter {
public:
    /// Once `stopping` is set, a pipe that nobody reads is given up.
    CaptureWriter(std::unique_ptr<CaptureDestination> destination, const std::atomic<bool>& stopping);

    /// Call it before the first packet. It starts a section, in a new file where there are several, whose header states
    /// the gap that has just ended.
    void describe(const CapturedLink& link, const CaptureInstant& now, const std::optional<CaptureGap>& gap = {});
    void add(const CapturedPacket& packet, const bc635_time& time);
    /// Who made the stamps of the packets from here on.
    void set_stamps(Stamps stamps) noexcept { notes_.set_stamps(stamps); }
    void add_drops(std::uint64_t packets) noexcept;
    void add_interface_drops(std::uint64_t packets) noexcept { totals_.dropped_by_interface += packets; }
    /// Writes what has gathered. Call it several times a second: it also rotates by age, and records the totals.
    void flush(const CaptureInstant& now);
    void close(const CaptureInstant& now);

    const CaptureTotals& totals() const noexcept { return totals_; }
    /// After a flush: whether the files hold or count all that they were given.
    bool has_recorded_all() const noexcept { return !failing_ && recorded_.dropped() == totals_.dropped(); }
    const std::string& file_name() const noexcept { return file_.name; }
    /// Why the last write failed; empty if it did not.
    std::string error() const { return failing_ ? error_ : ""; }
    /// The same, even if a later write has succeeded.
    const std::string& last_error() const noexcept { return error_; }
    bool reader_left() const noexcept { return reader_left_; }

private:
    bool open_section();
    void write_batch();
    void write_statistics();
    void close_file();
    bool write_block(std::string_view block);
    std::size_t write_some(std::string_view bytes);
    bool wait_for_pipe();
    void fail(std::string message);
    void keep(std::size_t whole_bytes, std::size_t written_bytes);
    bool has_room(std::size_t bytes) const noexcept;
    bool needs_replacing() const noexcept;

    std::unique_ptr<CaptureDestination> destination_;
    CaptureDestination::Limits limits_;
    const std::atomic<bool>& stopping_;
    CapturedLink link_;
    std::optional<CaptureGap> unstated_gap_;
    std::size_t header_room_ = 0;
    CaptureInstant now_;

    pcapng::Batch batch_;
    ClockNotes notes_;
    std::uint64_t unmarked_drops_ = 0;

    CaptureFile file_;
    bool is_pipe_ = false;
    bool in_section_ = false;
    std::uint64_t file_bytes_ = 0;
    std::int64_t opened_ns_ = 0;

    CaptureTotals totals_;
    CaptureTotals before_section_;
    std::int64_t section_start_ns_ = 0;
    CaptureTotals recorded_;
    std::int64_t recorded_ns_ = 0;

    std::string error_;
    bool failing_ = false;
    bool reader_left_ = false;
    bool given_up_ = false;
};

}  // namespace bc635
