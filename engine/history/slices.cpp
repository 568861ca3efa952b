#include "engine/history/slices.hpp"

#include <zstd.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {

Slices::Slices(Database& database, std::int64_t measurement)
    : database_(database),
      first_id_(slice_ids_of(measurement) + 1),
      last_id_(slice_ids_of(measurement + 1) - 1),
      compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (!compressor_ || !decompressor_) {
        throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

const std::string& Slices::outline(std::int64_t setting) {
    if (outline_.first != setting || outline_.second.empty()) {
        Rows rows = database_.select("SELECT outline FROM settings WHERE id = ?", {setting});
        if (!rows.next()) {
            throw DamagedHistory("a slice's conditions are missing");
        }
        outline_ = {setting, rows.text(0)};
    }
    return outline_.second;
}

Result Slices::setting(std::int64_t id) {
    const std::string& json = outline(id);
    try {
        return result_from_value(parse_json(json));
    } catch (const Error& error) {
        throw DamagedHistory(fmt::format("a slice's conditions cannot be read: {}", error.what()));
    }
}

/// With its setting as the dictionary, a slice pays only for the counters, notes and warnings that differ from that.
std::string Slices::compress(std::int64_t setting, std::string_view packed) {
    const std::string& known = outline(setting);
    std::string body(ZSTD_compressBound(packed.size()), '\0');
    ZSTD_CCtx_refPrefix(compressor_.get(), known.data(), known.size());
    const std::size_t size = ZSTD_compress2(compressor_.get(), body.data(), body.size(), packed.data(), packed.size());
    if (ZSTD_isError(size) != 0) {
        throw environment_error("cannot compress a slice: {}", ZSTD_getErrorName(size));
    }
    body.resize(size);
    return body;
}

void Slices::insert(const Slice& slice, std::string_view compressed) {
    database_
        .select(fmt::format("REPLACE INTO slices_{} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", slice.level),
                {slice.id, slice.first_id, slice.setting, slice.begin_ns, slice.end_ns, slice.first_at_ns,
                 slice.last_at_ns},
                compressed)
        .next();
}

void Slices::add_to(ResultSum& sum, const Slice& slice, bool with_timeline) {
    const std::string& known = outline(slice.setting);
    Rows rows = database_.select(fmt::format("SELECT body FROM slices_{} WHERE id = ?", slice.level), {slice.id});
    const std::string_view body = rows.next() ? rows.bytes(0) : "";
    const auto size = ZSTD_getFrameContentSize(body.data(), body.size());
    std::string packed(size <= kLargestResultFile ? size : 0, '\0');
    ZSTD_DCtx_refPrefix(decompressor_.get(), known.data(), known.size());
    if (ZSTD_decompressDCtx(decompressor_.get(), packed.data(), packed.size(), body.data(), body.size()) != size ||
        packed.empty()) {
        throw DamagedHistory(fmt::format("the slice of {} fails its checksum", format_time(slice.begin_ns)));
    }
    const std::int64_t length_ns = kSliceLevels.at(slice.level).length_ns;
    const TimelineSlot slot{floor_div(slice.at_ns(), length_ns) * length_ns, length_ns};
    sum.add(packed, slice.begin_ns, with_timeline ? slot : TimelineSlot{});
}

void Slices::remove(std::size_t level, std::int64_t first_id, std::int64_t last_id) {
    database_.run(fmt::format("DELETE FROM slices_{} WHERE id BETWEEN ? AND ?", level), {first_id, last_id});
}

std::vector<Slice> Slices::list(std::size_t level, std::int64_t first_id, std::int64_t last_id, int most) {
    Rows rows = database_.select(fmt::format("SELECT id, first_id, setting, begin_ns, end_ns, first_at_ns, last_at_ns "
                                             "FROM slices_{} WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?",
                                             level),
                                 {first_id, last_id, most});
    std::vector<Slice> found;
    while (rows.next()) {
        found.push_back({level, rows.number(0), rows.number(1), rows.number(2), rows.number(3), rows.number(4),
                         rows.number(5), rows.number(6)});
        const Slice& slice = found.back();
        if (!std::ranges::is_sorted(std::array{first_id_, slice.first_id, slice.id}) || slice.id < first_id ||
            slice.id > last_id ||
            !std::ranges::is_sorted(std::array{slice.begin_ns, slice.first_at_ns, slice.last_at_ns, slice.end_ns})) {
            throw DamagedHistory("a slice's times or numbers are out of order");
        }
    }
    return found;
}

bool Slices::has_parts(const Slice& slice) {
    return slice.level > 0 && !list(slice.level - 1, slice.first_id, slice.id, 1).empty();
}

/// What this level lacks, because it is too new or the cap has cut into it, comes from the one below.
void Slices::walk(std::size_t level, std::int64_t first_id, std::int64_t last_id,
                  const std::function<bool(const Slice&)>& wants_parts) {
    const auto walk_below = [&](std::int64_t last_below) {
        if (level > 0 && first_id <= last_below) {
            walk(level - 1, first_id, last_below, wants_parts);
        }
    };
    for (const Slice& slice : list(level, first_id, last_id)) {
        walk_below(slice.first_id - 1);
        first_id = slice.first_id;
        if (wants_parts(slice)) {
            walk_below(slice.id);
        }
        first_id = slice.id + 1;
    }
    walk_below(last_id);
}

std::vector<Slice> Slices::within(std::int64_t from_ns, std::int64_t to_ns, bool reach_back) {
    std::vector<Slice> found;
    walk(kSliceLevels.size() - 1, first_id_, last_id_, [&](const Slice& slice) {
        const bool ends_inside = reach_back && slice.end_ns > from_ns;
        if ((slice.last_at_ns < from_ns && !ends_inside) || slice.first_at_ns >= to_ns) {
            return false;
        }
        if ((slice.first_at_ns < from_ns || slice.last_at_ns >= to_ns) && has_parts(slice)) {
            return true;
        }
        if ((slice.at_ns() >= from_ns || ends_inside) && slice.at_ns() < to_ns) {
            found.push_back(slice);
        }
        return false;
    });
    return found;
}

std::size_t Slices::finest_level(Slice slice) {
    while (has_parts(slice)) {
        slice = list(slice.level - 1, slice.first_id, slice.id, 1).front();
    }
    return slice.level;
}

std::optional<Slice> Slices::oldest() {
    std::optional<Slice> found;
    for (std::size_t level = 0; level < kSliceLevels.size(); ++level) {
        for (const Slice& slice : list(level, first_id_, last_id_, 1)) {
            found = !found || slice.first_id <= found->first_id ? slice : found;
        }
    }
    return found;
}

void Slices::merge_old(std::int64_t present_ns) {
    for (std::size_t level = 1; level < kSliceLevels.size() && roll_up(level); ++level) {
        expire(level - 1, present_ns);
    }
}

/// A group ends at the level's next edge on the wall clock, or where the conditions change.
bool Slices::roll_up(std::size_t level) {
    const auto done = database_.number(fmt::format("SELECT max(id) FROM slices_{} WHERE id BETWEEN ? AND ?", level),
                                       {first_id_, last_id_});
    const std::vector<Slice> parts = list(level - 1, done ? *done + 1 : first_id_, last_id_);
    const auto group_of = [&](const Slice& part) {
        return std::pair(part.setting, floor_div(part.at_ns(), kSliceLevels.at(level).length_ns));
    };
    for (auto first = parts.begin();;) {
        const auto end =
            std::find_if(first, parts.end(), [&](const Slice& part) { return group_of(part) != group_of(*first); });
        if (end == parts.end()) {
            return first != parts.begin();
        }
        Slice whole = *first;
        ResultSum sum;
        for (; first != end; ++first) {
            add_to(sum, *first);
            whole = {level,
                     first->id,
                     whole.first_id,
                     whole.setting,
                     std::min(whole.begin_ns, first->begin_ns),
                     std::max(whole.end_ns, first->end_ns),
                     std::min(whole.first_at_ns, first->first_at_ns),
                     std::max(whole.last_at_ns, first->last_at_ns)};
        }
        Result result = sum.take();
        result.spikes.thin_out(kSliceLevels.at(level).spikes);
        insert(whole, compress(whole.setting, pack_result(std::move(result), whole.begin_ns)));
    }
}

/// Its age must show both on the wall clock and in the seconds measured since, so that a wrong clock costs no detail.
void Slices::expire(std::size_t level, std::int64_t present_ns) {
    const std::int64_t kept_ns = kSliceLevels.at(level).kept_ns;
    const auto latest =
        database_.number("SELECT max(id) FROM slices_0 WHERE id BETWEEN ? AND ?", {first_id_, last_id_});
    const std::vector<Slice> first_sum = list(level + 1, first_id_, last_id_, 1);
    while (!first_sum.empty()) {
        const std::vector<Slice> parts = list(level, first_sum[0].first_id, last_id_, 1);
        const std::vector<Slice> sums = parts.empty() ? parts : list(level + 1, parts[0].id, last_id_, 1);
        if (sums.empty() || sums[0].first_id > parts[0].id || std::abs(present_ns - sums[0].end_ns) <= kept_ns ||
            latest.value_or(0) - sums[0].id < kept_ns / kSecond) {
            return;
        }
        remove(level, sums[0].first_id, sums[0].id);
    }
}

}  // namespace bc635
