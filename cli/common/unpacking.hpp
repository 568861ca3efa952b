#pragma once

#include <bc635/result.hpp>

#include "libbc635/formats/load.hpp"

namespace bc635::cli {

/// Reads a result from an open file or pipe, which gzip, xz or zstd may have compressed. Throws Error.
Result read_packed_result(int fd, const ReadOptions& options);
/// The name of a file without its folder, its ending and that of its compression.
std::string label_of_file(const Path& path);

}  // namespace bc635::cli
