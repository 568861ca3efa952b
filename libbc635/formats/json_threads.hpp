#pragma once

#include <bc635/error.hpp>
#include <bc635/result.hpp>

#include <map>
#include <optional>

#include "libbc635/base/json_stream.hpp"

/// What the readers of other tools' JSON share: an object of threads, each with its `histogram`, `min` and `max`.
namespace bc635 {

struct JsonThread {
    const Value* fields;
    Series series;  ///< With its CPU and extremes.
    Histogram rows;
};

/// Gathers the histograms while the JSON is parsed, so that they are never held as Values.
class JsonThreads {
public:
    /// Which edge of its row a key is. A row with a high one is a nanosecond wide.
    enum class Key { kLowEdge, kHighEdge };

    /// Whether the value was a row. An error waits until the threads are read.
    bool take(JsonPath path, const Value& value);
    bool keys_have_decimals() const { return has_decimals_; }

    /// The threads under this key of the file, in the order of their numbers. `key_ns` is the unit of the rows' keys,
    /// and `unit_ns` that of the other figures. Throws Error.
    std::vector<JsonThread> read(const Value& file, const std::string& group, std::int64_t key_ns, std::int64_t unit_ns,
                                 Key key = Key::kLowEdge);

private:
    /// By group and thread. Their low edges are thousandths of a key.
    using Rows = std::map<std::pair<std::string, std::string>, std::vector<Bucket>>;

    void add_row(JsonPath path, const Value& count);

    Rows rows_;
    Rows::value_type* latest_ = nullptr;
    bool has_decimals_ = false;
    std::optional<Error> error_;
};

/// Throws Error, naming the key, for anything but a whole number from 0 up.
std::int64_t member_count(const Value& value, std::string_view key);
/// The high edge of the highest row, or 0.
std::int64_t rows_end_of(const std::vector<JsonThread>& threads);
/// An import with the times, host, kernel and return code of the file.
Result read_json_header(const Value& file, std::string_view tool);
/// For a tool that states `avg` and a count of all samples, but not of its overflows.
void add_counted_thread(Result& result, JsonThread thread, std::string_view count_key, std::int64_t unit_ns,
                        std::int64_t rows_end_ns);

/// The `--json` file of cyclictest, oslat and the other rt-tests.
Result read_rt_tests_json(const Value& file, JsonThreads& threads);
/// What LAVA makes of rtla's tables.
bool is_rtla_json(const Value& file);
Result read_rtla_json(const Value& file, JsonThreads& threads);
bool is_jitterdebugger_json(const Value& file);
Result read_jitterdebugger_json(const Value& file, JsonThreads& threads);

}  // namespace bc635
