#pragma once

#include <bc635/result.hpp>

#include <deque>
#include <string>

#include "cli/cyclictest/thread_log.hpp"

namespace bc635::cli {

/// cyclictest's --json, for a run that has just ended. There is a log for each series.
std::string format_cyclictest_json(const CyclictestFlags& flags, const std::string& command, const Result& result,
                                   const std::deque<ThreadLog>& logs, int exit_status);

}  // namespace bc635::cli
