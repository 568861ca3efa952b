#pragma once

#include <bc635/error.hpp>
#include <bc635/result.hpp>

#include <array>
#include <optional>

#include "libbc635/base/json_stream.hpp"

namespace bc635 {

/// Converts the large parts of a result while its JSON is parsed, so that they are never held as Values.
class ResultParts {
public:
    /// Whether the value was such a part. An error waits until the file is known to be a result of this version.
    bool take(JsonPath path, const Value& value);
    /// As `result_from_value`, for the JSON without the parts that were taken.
    Result finish(const Value& rest);

private:
    struct Rows {
        Histogram histogram;
        std::int64_t reached_ns = -kUnbounded;
    };

    void convert(JsonPath path, const Value& value);

    std::array<Rows, 2> rows_;  ///< The buckets and the missed buckets of the next series.
    std::vector<Series> series_;
    SpikeLog spikes_;
    std::optional<Error> error_;
};

}  // namespace bc635
