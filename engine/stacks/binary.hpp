#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/stacks/call_chain.hpp"

namespace bc635 {

/// The functions and the unwinding tables of a program or library. Anyone may have written the file, so all that is
/// needed is read at once, within a limit, and none is mapped. A file that is not understood has neither.
/// Addresses are the file's own, as addr2line takes them.
class Binary {
public:
    static constexpr std::size_t kLargestTables = 32 << 20;

    explicit Binary(int fd);
    /// The kernel's vDSO, which is the same in every process.
    Binary();
    ~Binary();

    std::size_t bytes_held() const noexcept;
    std::optional<std::uint64_t> address_of(std::uint64_t file_offset) const noexcept;
    std::optional<std::string> function_at(std::uint64_t address) const;
    /// The registers with which the function at that address will return. Nothing unless the tables say so plainly.
    std::optional<UserRegisters> caller(std::uint64_t address, const UserRegisters& now, const StackCopy& stack) const;

private:
    struct Tables;
    std::unique_ptr<Tables> tables_;
};

}  // namespace bc635
