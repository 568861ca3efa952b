#pragma once

#include "cli/common/context.hpp"

/// Each command has a file of its own. The context outlives it, and is filled in before it runs.
namespace bc635::cli {

Command measure_command(const Context& context);
Command cyclictest_command(const Context& context);
Command experiment_command(const Context& context);
Command qualify_command(const Context& context);
Command status_command(const Context& context);
Command history_command(const Context& context);
Command histogram_command(const Context& context);
Command watch_command(const Context& context);
Command spikes_command(const Context& context);
Command save_command(const Context& context);
Command reset_command(const Context& context);
Command list_command(const Context& context);
Command show_command(const Context& context);
Command check_command(const Context& context);
Command compare_command(const Context& context);
Command capture_command(const Context& context);
Command report_command(const Context& context);
Command cards_command(const Context& context);
Command bind_card_command(const Context& context);
Command card_command(const Context& context);
Command time_command(const Context& context);
Command doctor_command(const Context& context);
Command probe_command(const Context& context);

/// The `findings` of `doctor --json`.
Value doctor_findings();

}  // namespace bc635::cli
