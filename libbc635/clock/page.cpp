#include "libbc635/clock/page.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace bc635 {

PageHeading PageHeading::of_this_boot() {
    PageHeading heading;
    read_attribute("/proc/sys/kernel/random/boot_id").value_or("").copy(heading.boot_id.data(), heading.boot_id.size());
    return heading;
}

void UnmapPage::operator()(ClockPage* page) const noexcept {
    munmap(page, kClockPageSize);
}

int MappedPage::map(int fd, int protection) noexcept {
    struct stat file {};
    if (fstat(fd, &file) != 0) {
        return errno;
    }
    if (!S_ISREG(file.st_mode) || file.st_size < static_cast<off_t>(kSmallestClockPage)) {
        return EBADMSG;
    }
    void* memory = mmap(nullptr, kClockPageSize, protection, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (memory == MAP_FAILED) {
        return errno;
    }
    page.reset(static_cast<ClockPage*>(memory));
    identity = {file.st_dev, file.st_ino};
    has_past = file.st_size >= static_cast<off_t>(kClockPageSize);
    return 0;
}

bool MappedPage::is_at(const Path& path) const noexcept {
    struct stat file {};
    return page && stat(path.c_str(), &file) == 0 && identity == FileIdentity{file.st_dev, file.st_ino} &&
           file.st_size >= static_cast<off_t>(has_past ? kClockPageSize : kSmallestClockPage);
}

}  // namespace bc635
