#include "daemon/store/checkpoint_file.hpp"

#include <unistd.h>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

bool name_is_taken(const Path& path) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

Path move_aside(const Path& path, const Error& damage) {
    Path aside;
    for (int number = 1; aside.empty() || name_is_taken(aside); ++number) {
        aside = fmt::format("{}.damaged-{}", path.native(), number);
    }
    if (rename(path.c_str(), aside.c_str()) != 0) {
        throw environment_error("cannot move the checkpoint {} aside: {}; move it yourself, since it is damaged: {}",
                                quote(path.native()), errno_text(), damage.what());
    }
    return aside;
}

Restored read_checkpoint(const Path& path) {
    if (!name_is_taken(path)) {
        return {};
    }
    try {
        const Value value = read_stored_json(path);
        Checkpoint checkpoint{.run = result_from_value(value), .bookmark = value["bookmark"]};
        if (!value["unsettled"].is_null()) {
            checkpoint.unsettled = result_from_value(value["unsettled"]);
        }
        return {std::move(checkpoint)};
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::kEnvironment) {
            throw environment_error("{}; give it to the daemon's user, or choose another --state-dir", error.what());
        }
        std::string damage = fmt::format("the checkpoint was damaged, so a new run began; it is kept as {}: {}",
                                         quote(move_aside(path, error).native()), error.what());
        log_line(LogLevel::kError, damage);
        return {.warning = std::move(damage)};
    }
}

/// It is asked each time, since a newer daemon may have had the folder meanwhile.
Path own_checkpoint(const Path& path) {
    try {
        const Value value = read_stored_json(path);
        const bool newer = value["format"] == Value(kResultFormat) && value["version"].is_number() &&
                           value["version"].as_number() > kResultVersion;
        return newer ? Path(fmt::format("{}.v{}", path.native(), kResultVersion)) : path;
    } catch (const Error&) {
        return path;
    }
}

}  // namespace

Value read_stored_json(const Path& path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) {
        throw bad_input("{}", error ? error.message() : "it is not a regular file");
    }
    return parse_json(read_file(path, kLargestResultFile));
}

Restored restore_checkpoint(const Path& path) {
    const Path own = own_checkpoint(path);
    Restored restored = read_checkpoint(own);
    if (own != path) {
        const std::string notice = fmt::format(
            "the checkpoint {} is from a newer bc635, and is left in place for it; this release keeps its run in {}",
            quote(path.native()), quote(own.native()));
        log_line(LogLevel::kWarning, notice);
        restored.warning = restored.warning.empty() ? notice : notice + "; " + restored.warning;
    }
    return restored;
}

void remove_checkpoint(const Path& path) {
    unlink(own_checkpoint(path).c_str());
}

void write_checkpoint(const Path& path, const Checkpoint& checkpoint) {
    Value value = to_value(checkpoint.run);
    if (checkpoint.unsettled) {
        value.set("unsettled", to_value(*checkpoint.unsettled));
    }
    if (!checkpoint.bookmark.is_null()) {
        value.set("bookmark", checkpoint.bookmark);
    }
    make_folder(path.parent_path(), 0750);
    write_atomically(own_checkpoint(path), to_indented_json(value));
}

}  // namespace bc635::daemon
