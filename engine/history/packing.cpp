#include "engine/history/packing.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/history/database.hpp"
#include "libbc635/result/bucket_layout.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {
namespace {

[[noreturn]] void refuse_packed() {
    throw DamagedHistory("a slice cannot be unpacked");
}

/// Seven bits a byte, lowest first.
void pack_number(std::string& bytes, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        bytes += static_cast<char>(number | 0x80);
    }
    bytes += static_cast<char>(number);
}

inline std::uint64_t unpack_number(std::string_view& bytes) {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        number |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    refuse_packed();
}

void pack_signed(std::string& bytes, std::int64_t number) {
    pack_number(bytes, static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63));
}

std::int64_t unpack_signed(std::string_view& bytes) {
    const std::uint64_t number = unpack_number(bytes);
    return static_cast<std::int64_t>(number >> 1 ^ (0 - (number & 1)));
}

void pack_text(std::string& bytes, std::string_view text) {
    pack_number(bytes, text.size());
    bytes += text;
}

std::string_view unpack_text(std::string_view& bytes) {
    const std::uint64_t size = unpack_number(bytes);
    if (size > bytes.size()) {
        refuse_packed();
    }
    const std::string_view text = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return text;
}

/// Returns the low edge of the bucket of early samples.
template <typename Take>
std::int64_t unpack_buckets(std::string_view& bytes, const Take& take) {
    std::string_view steps = unpack_text(bytes);
    std::string_view rest = bytes;
    for (std::uint64_t index = 0; !steps.empty();) {
        index += unpack_number(steps);
        if (index >= bucket_layout::kSize) {
            refuse_packed();
        }
        take(index, unpack_number(rest));
    }
    bytes = rest;
    return unpack_signed(bytes);
}

constexpr std::array kPackedCounts{&Series::missed, &Series::unarmed, &Series::overruns, &Series::early,
                                   &Series::spurious};

}  // namespace

/// The steps from each index to the next lie apart from the counts, which compresses better.
void pack_histogram(std::string& bytes, const Histogram& histogram) {
    std::string steps;
    std::string counts;
    std::size_t previous = 0;
    std::int64_t earliest_ns = -1;
    for (const Bucket& bucket : histogram.buckets()) {
        const std::size_t index = bucket_layout::index_of(bucket.low_ns);
        pack_number(steps, index - std::exchange(previous, index));
        pack_number(counts, bucket.count);
        earliest_ns = std::min(earliest_ns, bucket.low_ns);
    }
    pack_text(bytes, steps);
    bytes += counts;
    pack_signed(bytes, earliest_ns);
}

Histogram unpack_histogram(std::string_view& bytes) {
    Histogram histogram;
    std::uint64_t early = 0;
    const std::int64_t earliest_ns = unpack_buckets(bytes, [&](std::size_t index, std::uint64_t count) {
        early += index == 0 ? count : 0;
        histogram.add(bucket_layout::bucket_at(index, index == 0 ? 0 : count));
    });
    histogram.add({earliest_ns, 0, early});
    return histogram;
}

std::string pack_result(Result result, std::int64_t base_ns) {
    const std::vector<Series> all = std::exchange(result.series, {});
    result.started_unix_ns.reset();
    result.events.clear();
    std::string bytes;
    pack_text(bytes, to_json(to_value(result)));
    for (const Series& series : all) {
        pack_text(bytes, series.name);
        pack_text(bytes, series.stage);
        pack_signed(bytes, series.cpu.value_or(-1));
        for (const auto count : kPackedCounts) {
            pack_number(bytes, series.*count);
        }
        pack_histogram(bytes, series.histogram);
        pack_histogram(bytes, series.missed_histogram);
        if (series.count() > 0) {
            pack_signed(bytes, series.min_ns.value_or(0));
            pack_signed(bytes, series.max_ns.value_or(0));
            pack_signed(bytes, series.max_at_unix_ns.value_or(base_ns) - base_ns);
            pack_number(bytes, std::bit_cast<std::uint64_t>(series.mean_ns.value_or(0)));
            pack_number(bytes, std::bit_cast<std::uint64_t>(series.stddev_ns.value_or(0)));
        }
    }
    return bytes;
}

std::string_view packed_outline(std::string_view bytes) {
    return unpack_text(bytes);
}

std::uint64_t ResultSum::Counts::add(std::string_view& bytes) {
    std::uint64_t total = 0;
    const std::int64_t early_ns = unpack_buckets(bytes, [&](std::size_t index, std::uint64_t count) {
        if (index >= by_index.size()) {
            by_index.resize(index + 256);
        }
        by_index[index] += count;
        total += count;
    });
    earliest_ns = std::min(earliest_ns, early_ns);
    return total;
}

Histogram ResultSum::Counts::histogram(const std::vector<std::int64_t>& edges_ns) const {
    Histogram fine;
    for (std::size_t index = 0; index < by_index.size(); ++index) {
        if (by_index[index] > 0) {
            fine.add(bucket_layout::bucket_at(index, by_index[index], earliest_ns));
        }
    }
    return edges_ns.empty() ? fine : fine.rebucket(edges_ns);
}

void ResultSum::add(std::string_view bytes, std::int64_t base_ns, TimelineSlot slot) {
    Result part = result_from_value(parse_json(unpack_text(bytes)));
    while (!bytes.empty()) {
        Series& series = part.series.emplace_back();
        series.name = unpack_text(bytes);
        series.stage = unpack_text(bytes);
        if (const std::int64_t cpu = unpack_signed(bytes); cpu >= 0) {
            series.cpu = static_cast<int>(cpu);
        }
        for (const auto count : kPackedCounts) {
            series.*count = unpack_number(bytes);
        }
        auto& [served, missed] = counts_[{series.name, series.stage, series.cpu}];
        slot.count = served.add(bytes);
        missed.add(bytes);
        if (slot.count > 0) {
            series.histogram.add({0, 1, slot.count});
            series.min_ns = unpack_signed(bytes);
            series.max_ns = slot.max_ns = unpack_signed(bytes);
            if (__builtin_add_overflow(base_ns, unpack_signed(bytes), &series.max_at_unix_ns.emplace())) {
                refuse_packed();
            }
            series.mean_ns = std::bit_cast<double>(unpack_number(bytes));
            series.stddev_ns = std::bit_cast<double>(unpack_number(bytes));
            series.timeline.assign(slot.length_ns > 0 ? 1 : 0, slot);
        }
    }
    if (std::exchange(empty_, false)) {
        sum_ = std::move(part);
        return;
    }
    sum_.merge(part);
    sum_.label = sum_.label == part.label ? sum_.label : "";
    sum_.source = part.source;
    sum_.simulated = std::max(sum_.simulated, part.simulated);
}

Result ResultSum::take(const std::vector<std::int64_t>& edges_ns) {
    for (Series& series : sum_.series) {
        const auto [served, missed] = std::move(counts_[{series.name, series.stage, series.cpu}]);
        series.histogram = served.histogram(edges_ns);
        series.missed_histogram = missed.histogram(edges_ns);
    }
    return std::move(sum_);
}

std::vector<std::string> changed_settings(const Result& earlier, const Result& later) {
    using enum Condition::Role;
    std::vector<std::string> names;
    if (earlier.label != later.label) {
        names.emplace_back("label");
    }
    for (const ConditionDifference& difference : differing_conditions(earlier, later)) {
        const std::string& name = difference.name;
        const Condition* declared = find_condition(name);
        if ((declared != nullptr && (declared->role == kIdentity || declared->role == kIdentityIfKnown)) ||
            name == "source" || name == "simulated" || name == "cpus" || name == "irq.shared_with") {
            names.push_back(name);
        }
    }
    return names;
}

}  // namespace bc635
