#include "driver/pci/ownership.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include "driver/pci/platform.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

std::string CardOwner::text() const {
    return fmt::format("{} (pid {})", program.empty() ? "another process" : program, pid);
}

Fd lock_card(const PciCard& card, const SystemRoots& roots) {
    Fd folder = open_file(card.folder, O_RDONLY | O_DIRECTORY);
    if (folder && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
        return folder;
    }
    if (errno != EWOULDBLOCK) {
        throw environment_error("cannot lock the card at {}: {}", card.address, errno_text());
    }
    const std::optional<CardOwner> owner = card_owner(card, roots);
    throw environment_error("the card at {} is in use by {}; a card has one owner at a time, so stop that first",
                            card.address, owner ? owner->text() : "another process");
}

std::optional<CardOwner> card_owner(const PciCard& card, const SystemRoots& roots) {
    const std::optional<FileIdentity> folder = identify_file(card.folder);
    if (!folder) {
        return std::nullopt;
    }
    const std::string file =
        fmt::format("{:02x}:{:02x}:{}", major(folder->filesystem), minor(folder->filesystem), folder->inode);
    const std::string locks = read_attribute(roots.procfs / "locks").value_or("");
    for (const std::string_view line : split(locks, '\n')) {
        // "1: FLOCK  ADVISORY  WRITE 412 00:13:8190 0 EOF"
        const std::vector<std::string_view> fields = words(line);
        if (fields.size() > 5 && fields[1] == "FLOCK" && fields[5] == file) {
            return CardOwner{static_cast<pid_t>(to_integer(fields[4]).value_or(0)),
                             printable(read_attribute(roots.procfs / fields[4] / "comm").value_or(""))};
        }
    }
    return std::nullopt;
}

}  // namespace bc635
