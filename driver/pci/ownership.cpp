#include "driver/pci/ownership.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include "driver/pci/platform.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

Path card_lock_file(const PciCard& card) {
    return card.folder / fmt::format("resource{}", card.registers.index);
}

/// As /proc/locks names it.
std::string name_in_locks(const Path& path) {
    const std::optional<FileIdentity> file = identify_file(path);
    return file ? fmt::format("{:02x}:{:02x}:{}", major(file->first), minor(file->first), file->second) : "";
}

}  // namespace

std::string CardOwner::text() const {
    return fmt::format("{} (pid {})", program.empty() ? "another process" : program, pid);
}

Fd lock_card(const PciCard& card, const SystemRoots& roots) {
    const std::optional<CardOwner> owner = card_owner(card, roots);
    if (!owner) {
        Fd file = open_file(card_lock_file(card), O_RDONLY);
        if (file ? flock(file.get(), LOCK_EX | LOCK_NB) == 0 : errno == EACCES || errno == ENOENT) {
            return file;
        }
        if (errno != EWOULDBLOCK) {
            throw environment_error("cannot lock the card at {}: {}", card.address, errno_text());
        }
    }
    throw environment_error("the card at {} is in use by {}; a card has one owner at a time, so stop that first",
                            card.address, owner ? owner->text() : "another process");
}

std::optional<CardOwner> card_owner(const PciCard& card, const SystemRoots& roots) {
    const std::optional<IommuGroup> group = card.driver == "vfio-pci" ? iommu_group(card, roots) : std::nullopt;
    const Path node = group ? group->device : card.uio.empty() ? Path() : roots.dev / card.uio;
    const std::string locked_file = name_in_locks(card_lock_file(card));
    const std::string locked_node = name_in_locks(node);
    const std::string locks = read_attribute(roots.procfs / "locks").value_or("");
    for (const std::string_view line : split(locks, '\n')) {
        // "1: FLOCK  ADVISORY  WRITE 412 00:13:8190 0 EOF"
        const std::vector<std::string_view> fields = words(line);
        if (fields.size() > 5 && (fields[5] == locked_file || fields[5] == locked_node)) {
            return CardOwner{static_cast<pid_t>(to_integer(fields[4]).value_or(0)),
                             printable(read_attribute(roots.procfs / fields[4] / "comm").value_or(""))};
        }
    }
    return std::nullopt;
}

}  // namespace bc635
