// The slices of time. Each level is a table, whose slices are sums of consecutive ones of the level below.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "engine/history/database.hpp"
#include "engine/history/packing.hpp"
#include "libbc635/base/time.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace bc635 {

struct SliceLevel {
    std::int64_t length_ns;
    std::int64_t kept_ns;
    std::size_t spikes;  ///< Of the worst, and as many of the latest.
};

/// The levels above the hour are there so that a long span reads few slices.
inline constexpr std::array<SliceLevel, 6> kSliceLevels{{{kSecond, 10 * kMinute, 10},
                                                         {10 * kSecond, kDay, 10},
                                                         {kMinute, 30 * kDay, 20},
                                                         {kHour, kUnbounded, 100},
                                                         {kDay, kUnbounded, 100},
                                                         {16 * kDay, kUnbounded, 100}}};

/// A measurement's finest slices are numbered as they were measured, whatever the wall clock did, from just above this.
constexpr std::int64_t slice_ids_of(std::int64_t measurement) {
    return measurement << 40;
}

struct Slice {
    std::size_t level = 0;
    std::int64_t id = 0;        ///< That of the last finest slice in it.
    std::int64_t first_id = 0;  ///< That of the first.
    std::int64_t setting = 0;   ///< The row with its label and conditions.
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
    std::int64_t first_at_ns = 0;  ///< The middles of the earliest and the latest of the finest slices in it.
    std::int64_t last_at_ns = 0;

    std::int64_t at_ns() const { return first_at_ns + (last_at_ns - first_at_ns) / 2; }
};

/// One measurement's slices.
class Slices {
public:
    Slices(Database& database, std::int64_t measurement);

    /// Its label and conditions.
    Result setting(std::int64_t id);
    std::string compress(std::int64_t setting, std::string_view packed);
    void insert(const Slice& slice, std::string_view compressed);
    void add_to(ResultSum& sum, const Slice& slice, bool with_timeline = false);
    void remove(std::size_t level, std::int64_t first_id, std::int64_t last_id);

    /// The fewest slices that make up the span, as they were measured. With `reach_back`, also one that it starts in.
    std::vector<Slice> within(std::int64_t from_ns, std::int64_t to_ns, bool reach_back = false);
    /// The finest level at which its start is still kept.
    std::size_t finest_level(Slice slice);

    /// Sums every group of slices that has ended into one of the next level, and removes the detail that is too old.
    void merge_old(std::int64_t present_ns);
    /// The oldest, at its coarsest level.
    std::optional<Slice> oldest();
    bool has_parts(const Slice& slice);

private:
    const std::string& outline(std::int64_t setting);
    std::vector<Slice> list(std::size_t level, std::int64_t first_id, std::int64_t last_id, int most = -1);
    void walk(std::size_t level, std::int64_t first_id, std::int64_t last_id,
              const std::function<bool(const Slice&)>& wants_parts);
    bool roll_up(std::size_t level);
    void expire(std::size_t level, std::int64_t present_ns);

    Database& database_;
    std::int64_t first_id_;
    std::int64_t last_id_;
    std::pair<std::int64_t, std::string> outline_;
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
};

}  // namespace bc635
