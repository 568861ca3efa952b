#include "tests/guest/card/wire.hpp"

namespace bc635::guest {
namespace {

constexpr std::uint64_t kEduBar = 0x10, kEduRaise = 0x60, kEduLower = 0x64;

}  // namespace

void Wire::connect() {
    if (!registers_) {
        qtest_.send(fmt::format("readl {}", config_address_ + kEduBar));
        if (const auto bar = answer()) {
            registers_ = std::stoull(*bar, nullptr, 16) & ~0xFULL;
        }
    }
}

void Wire::set(bool high) {
    if (registers_ && high != high_) {
        qtest_.send(fmt::format("writel {} 1", *registers_ + (high ? kEduRaise : kEduLower)));
        high_ = high;
        ++unanswered_;
    }
}

void Wire::settle() {
    for (; unanswered_ > 0; --unanswered_) {
        answer();
    }
}

std::optional<std::string> Wire::answer() {
    const auto line = qtest_.receive();
    if (!line) {
        return std::nullopt;  // QEMU has ended
    }
    if (!line->starts_with("OK")) {
        throw environment_error("QEMU's qtest socket answered: {}", *line);
    }
    return line->substr(2);
}

}  // namespace bc635::guest
