#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/stacks/frames.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// The functions in a text like /proc/kallsyms.
class KernelSymbols {
public:
    explicit KernelSymbols(std::string_view text = {});

    /// Also if the text hides its addresses.
    bool empty() const noexcept { return symbols_.empty(); }
    /// Whether the address is in the kernel itself, whose functions never move.
    bool is_built_in(std::uint64_t address) const noexcept;
    Frames frames(std::span<const std::uint64_t> chain) const;

private:
    struct Symbol {
        std::uint64_t address = 0;
        std::uint32_t name = 0;    ///< Its place in `names_`.
        std::uint32_t module = 0;  ///< 0 for the kernel itself.
    };

    const Symbol* find(std::uint64_t address) const noexcept;

    std::vector<Symbol> symbols_;
    std::string names_;
};

/// The running kernel's symbols. They are read when first needed, and again if a module may have come or gone.
class KernelNames {
public:
    /// Throws Error, with the fix, if the file hides its addresses.
    explicit KernelNames(Fd kallsyms);

    Frames frames(std::span<const std::uint64_t> chain);
    /// Empty if it is not known.
    std::string function_at(std::uint64_t address);

private:
    Fd kallsyms_;
    KernelSymbols symbols_;
    std::optional<std::int64_t> read_ns_;
    std::optional<std::int64_t> uevents_;  ///< Their count at that time. Each module that comes or goes makes one.
};

}  // namespace bc635
