#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <vector>

#include "libbc635/formats/load.hpp"

namespace bc635 {

struct FoundRun {
    std::string_view format;
    bool is_summary = false;
    std::size_t line = 0;
    bool adjoins = false;  ///< Nothing since the run before it shows that another command was run.
    std::optional<Result> result;
    std::string failure;  ///< Why there is no result.
};

/// The runs of one text. It keeps a line about each, and the result of the one that the options want. A summary beside
/// the histogram of the same run is no run of its own.
class RunList {
public:
    explicit RunList(const ReadOptions& options) : options_(options) {}

    void add(FoundRun run);

    bool empty() const { return listing_.empty(); }
    bool has_result() const { return wanted_.result.has_value(); }
    bool ends_in_damage() const { return !empty() && !last_.result; }
    /// Whether the rest of the text can change nothing.
    bool has_enough() const;
    /// Throws Error, with the list, unless there is just one to take.
    Result take();

private:
    std::string list() const;

    const ReadOptions& options_;
    std::vector<std::string> listing_;
    FoundRun wanted_;
    FoundRun last_;  ///< Without its samples.
};

}  // namespace bc635
