// The card's INTA. QEMU's proxy device cannot interrupt without KVM, so the card drives the interrupt of an `edu`
// device on the same line instead, through QEMU's qtest socket.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tests/guest/card/line_socket.hpp"

namespace bc635::guest {

class Wire {
public:
    /// The address is that of edu's configuration space.
    Wire(Fd qtest, std::uint64_t config_address) : qtest_(std::move(qtest)), config_address_(config_address) {}

    /// Finds edu's registers. Call it during a BAR access: QEMU refuses the look-up during a configuration access.
    void connect();

    /// Asks for the level. The guest has it once `settle` returns.
    void set(bool high);
    void settle();

private:
    LineSocket qtest_;
    std::uint64_t config_address_;
    std::optional<std::uint64_t> registers_;
    bool high_ = false;
    int unanswered_ = 0;

    std::optional<std::string> answer();
};

}  // namespace bc635::guest
