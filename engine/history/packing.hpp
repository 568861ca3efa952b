// Our own measurements in few bytes. Their buckets must be those of bucket_layout.
#pragma once

#include <bc635/result.hpp>

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace bc635 {

void pack_histogram(std::string& bytes, const Histogram& histogram);
/// Takes it off the front of the bytes. Here and below, bytes that were not packed so throw DamagedHistory.
Histogram unpack_histogram(std::string_view& bytes);

/// All but its start, events and timelines. The times of the maxima are kept as distances from `base_ns`.
std::string pack_result(Result result, std::int64_t base_ns);
/// The JSON of all but its series.
std::string_view packed_outline(std::string_view bytes);

/// Adds up packed results, several times faster than unpacking and merging them would.
class ResultSum {
public:
    /// Each series' timeline gets a slot like this one, if that has a length.
    void add(std::string_view bytes, std::int64_t base_ns, TimelineSlot slot = {});
    /// With edges, the buckets between them are joined.
    Result take(const std::vector<std::int64_t>& edges_ns = {});

private:
    struct Counts {
        std::vector<std::uint64_t> by_index;
        std::int64_t earliest_ns = -1;

        std::uint64_t add(std::string_view& bytes);
        Histogram histogram(const std::vector<std::int64_t>& edges_ns) const;
    };

    Result sum_;  ///< One wide bucket stands in for each histogram, so that the means are weighed rightly.
    std::map<std::tuple<std::string, std::string, std::optional<int>>, std::pair<Counts, Counts>> counts_;
    bool empty_ = true;
};

/// The names of what forbids keeping both in one slice: the label, or conditions that are more than notes.
std::vector<std::string> changed_settings(const Result& earlier, const Result& later);

}  // namespace bc635
