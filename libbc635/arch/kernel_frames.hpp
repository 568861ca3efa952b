// The functions by which each architecture's kernel is entered. A saved result may come from any of them.
#pragma once

#include <array>
#include <string_view>

namespace bc635 {

/// The rest of such a name is the system call's.
inline constexpr auto kCallWrappers =
    std::to_array<std::string_view>({"__x64_sys_", "__ia32_sys_", "__arm64_sys_", "__riscv_sys_", "__do_sys_"});

/// The next frame is a system call's, or work around it.
constexpr bool dispatches_calls(std::string_view frame) noexcept {
    return frame == "do_syscall_64" || frame == "x64_sys_call" || frame == "invoke_syscall";
}

constexpr bool is_page_fault_entry(std::string_view frame) noexcept {
    return frame == "exc_page_fault" || frame == "do_page_fault";
}

/// The frames before it are the interrupt's, and not the task's.
constexpr bool is_interrupt_entry(std::string_view frame) noexcept {
    return frame.starts_with("asm_sysvec_") || frame == "asm_common_interrupt" || frame.ends_with("_64_irq");
}

/// The outermost of these is the last of the kernel's frames in a stack.
constexpr bool is_kernel_entry(std::string_view frame) noexcept {
    return frame == "do_syscall_64" || frame == "entry_SYSCALL_64_after_hwframe" || frame == "asm_exc_page_fault" ||
           is_page_fault_entry(frame) || frame == "el0_svc" || frame == "el0t_64_sync" || frame == "kthread" ||
           frame == "ret_from_fork" || frame == "ret_from_fork_asm";
}

/// arm64's modules mark where code and data begin by symbols such as `$x`, which share a function's address.
constexpr bool is_mapping_symbol(std::string_view name) noexcept {
    return name.starts_with('$') || name.starts_with(".L");
}

}  // namespace bc635
