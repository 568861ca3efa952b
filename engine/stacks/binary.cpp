#include "engine/stacks/binary.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <tuple>
#include <vector>

#include "engine/stacks/frames.hpp"

namespace bc635 {
namespace {

/// Those with more sections or segments than the header can count would have libelf allocate without limit.
bool is_ordinary_elf(const Elf64_Ehdr& header) {
    return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_shnum != 0 && header.e_phnum != PN_XNUM;
}

std::vector<std::pair<Elf_Scn*, GElf_Shdr>> sections_of(Elf* elf) {
    std::vector<std::pair<Elf_Scn*, GElf_Shdr>> sections;
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
        if (GElf_Shdr header; gelf_getshdr(section, &header) != nullptr) {
            sections.emplace_back(section, header);
        }
    }
    return sections;
}

/// The size of all that will be read, if that is within the limit.
std::optional<std::size_t> size_of_tables(Elf* elf) {
    std::size_t size = 0;
    const auto fits = [&](const GElf_Shdr& header) {
        size += std::min<std::size_t>(header.sh_size, Binary::kLargestTables + 1);
        return size <= Binary::kLargestTables && (header.sh_flags & SHF_COMPRESSED) == 0;
    };
    const auto sections = sections_of(elf);
    for (const auto& [section, header] : sections) {
        const auto type = header.sh_type;
        if ((type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_STRTAB) && !fits(header)) {
            return std::nullopt;
        }
    }
    // Only now is it safe to read the sections' names.
    std::size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (const auto& [section, header] : sections) {
        const char* name = elf_strptr(elf, names, header.sh_name);
        if (name != nullptr && std::string_view(name).starts_with(".eh_frame") && !fits(header)) {
            return std::nullopt;
        }
    }
    return size + sections.size() * 256;
}

/// Where a register is saved, from the frame's address. Nothing for any other rule.
std::optional<std::uint64_t> saved_at(std::span<const Dwarf_Op> rule) {
    if (rule.empty() || rule.size() > 2 || rule[0].atom != DW_OP_call_frame_cfa) {
        return std::nullopt;
    }
    if (rule.size() == 1) {
        return 0;
    }
    return rule[1].atom == DW_OP_plus_uconst ? std::optional(rule[1].number) : std::nullopt;
}

/// Where a function keeps its caller's value of a register. Neither, if that is lost or not plain.
struct Keeping {
    bool in_register = false;
    std::optional<std::uint64_t> offset;
};

Keeping keeping_of(Dwarf_Frame* frame, int number) {
    std::array<Dwarf_Op, 3> room{};
    Dwarf_Op* rule = nullptr;
    std::size_t length = 0;
    if (dwarf_frame_register(frame, number, room.data(), &rule, &length) != 0) {
        return {};
    }
    return {rule == nullptr, saved_at({rule, length})};
}

/// The stack pointer as it was before the call.
std::optional<std::uint64_t> frame_address(Dwarf_Frame* frame, const UserRegisters& now) {
    constexpr StackRegisters kNumbers = kProcessor.stack_registers;
    Dwarf_Op* rule = nullptr;
    std::size_t length = 0;
    if (dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx) {
        return std::nullopt;
    }
    if (rule->number == kNumbers.dwarf_frame) {
        return now.frame + rule->number2;
    }
    if (rule->number != kNumbers.dwarf_stack) {
        return std::nullopt;
    }
    if (now.stack != 0) {
        return now.stack + rule->number2;
    }
    // After a step by a frame record, the frame pointer shows where this function saved its caller's.
    const std::optional<std::uint64_t> offset = keeping_of(frame, kNumbers.dwarf_frame).offset;
    return offset ? std::optional(now.frame - *offset) : std::nullopt;
}

}  // namespace

struct Binary::Tables {
    struct Function {
        std::uint64_t address = 0;
        std::uint64_t size = 0;
        const char* name = nullptr;
    };

    std::vector<char> image;
    std::unique_ptr<Elf, int (*)(Elf*)> elf{nullptr, elf_end};
    std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> unwinding{nullptr, dwarf_cfi_end};
    std::vector<GElf_Phdr> code;
    std::vector<Function> functions;
    std::size_t bytes = 0;

    void read() {
        const std::optional<std::size_t> size = elf ? size_of_tables(elf.get()) : std::nullopt;
        if (!size) {
            elf.reset();
            return;
        }
        GElf_Phdr segment;
        for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
                code.push_back(segment);
            }
        }
        bool has_unwinding = false;
        std::size_t names = 0;
        elf_getshdrstrndx(elf.get(), &names);
        for (const auto& [section, header] : sections_of(elf.get())) {
            if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) {
                add_functions(elf_getdata(section, nullptr), header.sh_link);
            }
            const char* name = elf_strptr(elf.get(), names, header.sh_name);
            has_unwinding |= name != nullptr && std::string_view(name) == ".eh_frame";
        }
        // Of several names for one function, the last is taken: `poll` rather than `__poll`.
        std::ranges::sort(functions, {},
                          [](const Function& one) { return std::tuple(one.address, one.name[0] != '_'); });
        // Without that section, libdw would read a segment of any size.
        unwinding.reset(has_unwinding ? dwarf_getcfi_elf(elf.get()) : nullptr);
        elf_cntl(elf.get(), ELF_C_FDDONE);
        bytes = *size + functions.capacity() * sizeof(Function);
    }

    void add_functions(Elf_Data* symbols, std::size_t names) {
        GElf_Sym symbol;
        for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0) {
                if (const char* name = elf_strptr(elf.get(), names, symbol.st_name); name != nullptr && *name != '\0') {
                    functions.push_back({symbol.st_value, symbol.st_size, name});
                }
            }
        }
    }
};

Binary::Binary(int fd) : tables_(std::make_unique<Tables>()) {
    if (Elf64_Ehdr header{}; pread(fd, &header, sizeof header, 0) == sizeof header && is_ordinary_elf(header)) {
        elf_version(EV_CURRENT);
        tables_->elf.reset(elf_begin(fd, ELF_C_READ, nullptr));
        tables_->read();
    }
}

Binary::Binary() : tables_(std::make_unique<Tables>()) {
    if (const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
        header != nullptr && is_ordinary_elf(*header)) {
        const auto* start = reinterpret_cast<const char*>(header);
        tables_->image.assign(start, start + header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
        elf_version(EV_CURRENT);
        tables_->elf.reset(elf_memory(tables_->image.data(), tables_->image.size()));
        tables_->read();
    }
}

Binary::~Binary() = default;

std::size_t Binary::bytes_held() const noexcept {
    return tables_->bytes;
}

std::optional<std::uint64_t> Binary::address_of(std::uint64_t file_offset) const noexcept {
    for (const GElf_Phdr& segment : tables_->code) {
        if (file_offset - segment.p_offset < segment.p_filesz) {
            return file_offset - segment.p_offset + segment.p_vaddr;
        }
    }
    return std::nullopt;
}

std::optional<std::string> Binary::function_at(std::uint64_t address) const {
    const auto next = std::ranges::upper_bound(tables_->functions, address, {}, &Tables::Function::address);
    if (next == tables_->functions.begin() || address - next[-1].address >= next[-1].size) {
        return std::nullopt;
    }
    return function_name({next[-1].name, strnlen(next[-1].name, 1024)});
}

std::optional<UserRegisters> Binary::caller(std::uint64_t address, const UserRegisters& now,
                                            const StackCopy& stack) const {
    Dwarf_Frame* frame = nullptr;
    constexpr StackRegisters kNumbers = kProcessor.stack_registers;
    if (stack.words.empty()) {
        return std::nullopt;
    }
    if (dwarf_cfi_addrframe(tables_->unwinding.get(), address, &frame) != 0) {
        const bool is_vdso = !tables_->image.empty();
        return is_vdso && kNumbers.has_link ? std::optional(caller_by_frame_record(now, stack)) : std::nullopt;
    }
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
    const std::optional<std::uint64_t> base = frame_address(frame, now);
    if (!base) {
        return std::nullopt;
    }
    // 0 where the value is not known, and `unchanged` where it is still, or again, in its register.
    const auto restored = [&](int number, std::uint64_t unchanged) -> std::uint64_t {
        const Keeping kept = keeping_of(frame, number);
        if (!kept.offset) {
            return kept.in_register ? unchanged : 0;
        }
        return *base + *kept.offset < stack.address ? unchanged : stack.at(*base + *kept.offset);
    };
    const UserRegisters then{
        restored(kNumbers.dwarf_frame, now.frame), *base,
        plain_code_address(restored(dwarf_frame_info(frame, nullptr, nullptr, nullptr), now.link))};
    // A function that returns by its link register may use no stack.
    const bool goes_up = then.stack > now.stack || (then.stack == now.stack && now.link != 0);
    return goes_up && then.instruction != 0 ? std::optional(then) : std::nullopt;
}

}  // namespace bc635
