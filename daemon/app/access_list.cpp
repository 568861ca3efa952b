#include "daemon/app/access_list.hpp"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace bc635::daemon {
namespace {

constexpr const char* kAccessListName = "system.posix_acl_access";
constexpr std::size_t kMostAccessEntries = 256;

using AccessEntries = std::vector<posix_acl_xattr_entry>;

struct StoredAccessList {
    posix_acl_xattr_header header{htole32(POSIX_ACL_XATTR_VERSION)};
    std::array<posix_acl_xattr_entry, kMostAccessEntries + 2> entries{};

    static std::size_t bytes(std::size_t count) { return sizeof header + count * sizeof(posix_acl_xattr_entry); }
};

posix_acl_xattr_entry access_entry(unsigned tag, unsigned rights, uid_t id = ACL_UNDEFINED_ID) {
    return {htole16(tag), htole16(rights & 7), htole32(id)};
}

unsigned tag_of(const posix_acl_xattr_entry& entry) {
    return le16toh(entry.e_tag);
}

auto is_entry_of(uid_t user) {
    return [user](const posix_acl_xattr_entry& one) { return tag_of(one) == ACL_USER && le32toh(one.e_id) == user; };
}

/// A file without a list has the entries that its mode amounts to. None if it cannot be read.
AccessEntries read_access_list(const Path& file) {
    StoredAccessList list;
    const ssize_t size = getxattr(file.c_str(), kAccessListName, &list, StoredAccessList::bytes(kMostAccessEntries));
    if (size > 0) {
        return {list.entries.begin(), list.entries.begin() + size / sizeof(posix_acl_xattr_entry)};
    }
    struct stat status {};
    if (errno != ENODATA || stat(file.c_str(), &status) != 0) {
        return {};
    }
    return {access_entry(ACL_USER_OBJ, status.st_mode >> 6), access_entry(ACL_GROUP_OBJ, status.st_mode >> 3),
            access_entry(ACL_MASK, status.st_mode >> 3), access_entry(ACL_OTHER, status.st_mode)};
}

bool write_access_list(const Path& file, AccessEntries entries) {
    std::ranges::sort(entries, {}, [](const auto& entry) { return std::pair(tag_of(entry), le32toh(entry.e_id)); });
    StoredAccessList list;
    std::ranges::copy(entries, list.entries.begin());
    return setxattr(file.c_str(), kAccessListName, &list, StoredAccessList::bytes(entries.size()), 0) == 0;
}

}  // namespace

bool names_user(const Path& file, uid_t user) {
    return std::ranges::any_of(read_access_list(file), is_entry_of(user));
}

bool add_reader(const Path& file, uid_t user) {
    AccessEntries entries = read_access_list(file);
    if (entries.empty()) {
        return false;
    }
    for (posix_acl_xattr_entry& entry : entries) {
        entry.e_perm |= tag_of(entry) == ACL_MASK ? htole16(ACL_READ) : 0;
    }
    entries.push_back(access_entry(ACL_USER, ACL_READ, user));
    return write_access_list(file, entries);
}

bool remove_reader(const Path& file, uid_t user) {
    AccessEntries entries = read_access_list(file);
    if (std::erase_if(entries, is_entry_of(user)) == 0) {
        return true;
    }
    // With nobody named and no mask, the kernel drops the list.
    if (entries.size() == 4) {
        std::erase_if(entries, [](const posix_acl_xattr_entry& entry) { return tag_of(entry) == ACL_MASK; });
    }
    return write_access_list(file, entries);
}

}  // namespace bc635::daemon
