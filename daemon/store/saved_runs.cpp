#include "daemon/store/saved_runs.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "daemon/service/names.hpp"
#include "daemon/service/reply.hpp"
#include "daemon/store/checkpoint_file.hpp"
#include "daemon/store/run_facts.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/output_file.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

constexpr std::string_view kRunSuffix = ".json";

}  // namespace

void check_run_name(std::string_view name) {
    if (!is_run_name(name)) {
        throw bad_input("{} cannot name a run; use {}, and not 'live'", quote(name), plain_name_rule(kLongestRunName));
    }
}

Path SavedRuns::path_of(const std::string& name) const {
    check_run_name(name);
    return folder_ / (name + std::string(kRunSuffix));
}

bool SavedRuns::write(const std::string& name, std::string_view text, IfExists if_exists) {
    const Path path = path_of(name);
    std::error_code ignored;
    if (if_exists == IfExists::kFail && std::filesystem::exists(path, ignored)) {
        return false;
    }
    make_folder(folder_, 0750);
    OutputFile file(path);
    if (if_exists == IfExists::kFail) {
        return write_atomically(path, text, if_exists);
    }
    file.write(text);
    return true;
}

void SavedRuns::save(const std::string& name, const Result& run, IfExists if_exists) {
    if (!write(name, to_indented_json(to_value(run)), if_exists)) {
        throw Refusal(
            refusal::kExists,
            fmt::format("a run named {} exists; choose another name, or replace it with --force", quote(name)));
    }
}

std::string SavedRuns::keep(const Result& run, const std::string& measurement) {
    std::string stem = format_time(run.started_unix_ns.value_or(0));
    std::erase_if(stem, [](char c) { return !is_letter_or_digit(c); });
    stem = fmt::format("run-{}{}{}", stem, measurement.empty() ? "" : "-", measurement.substr(0, kLongestName));
    const std::string text = to_indented_json(to_value(run));
    std::string name = stem;
    for (int number = 2; !write(name, text, IfExists::kFail); ++number) {
        name = fmt::format("{}-{}", stem, number);
    }
    return name;
}

Value SavedRuns::load(const std::string& name) const {
    const Path path = path_of(name);
    std::error_code error;
    if (!std::filesystem::exists(path, error) && !error) {
        throw Refusal(refusal::kNotFound, fmt::format("no saved run is named {}; see 'bc635ctl list'", quote(name)));
    }
    return with_context(quote(path.native()), [&] { return to_value(result_from_value(read_stored_json(path))); });
}

Value SavedRuns::describe(const std::string& name) const {
    Value entry = Value::Object{{"name", name}};
    try {
        return entry.update(summary(result_from_value(read_stored_json(path_of(name)))));
    } catch (const Error& error) {
        return entry.set("error", error.what());
    }
}

Value SavedRuns::list() {
    std::map<std::string, Listed> present;
    std::vector<std::pair<std::string, std::string>> order;
    for (const std::string& file : list_folder(folder_)) {
        const std::string name = Path(file).stem();
        struct stat status {};
        if (!file.ends_with(kRunSuffix) || !is_run_name(name) || stat((folder_ / file).c_str(), &status) != 0) {
            continue;
        }
        const Stamp stamp{static_cast<std::int64_t>(status.st_ino), status.st_size,
                          status.st_ctim.tv_sec * kSecond + status.st_ctim.tv_nsec};
        const Listed& known = listed_[name];
        present[name] = known.stamp == stamp ? known : Listed{stamp, describe(name)};
        order.emplace_back(to_json(present[name].entry["started"]), name);
    }
    listed_ = std::move(present);
    std::ranges::sort(order);
    return mapped(order, [this](const auto& run) { return listed_.at(run.second).entry; });
}

}  // namespace bc635::daemon
