#pragma once

#include "engine/history/query.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// In the state folder.
inline constexpr const char* kHistoryFile = "history.db";

/// Reads the database, which a daemon may be writing. A slice counts in the span that holds its middle, so adjacent
/// spans add up. Throws Error.
HistorySpan read_span(const Path& file, const HistoryQuery& query, std::int64_t present_ns);

/// Its device and inode, since a path may name another file in another process. Empty if there is none.
std::string file_id(const Path& file);

}  // namespace bc635
