#include "engine/history/writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "engine/history/slices.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

void write_gap(Database& database, const Gap& gap) {
    database.run("REPLACE INTO gaps VALUES (?, ?, ?, ?, ?)",
                 {gap.start_ns, gap.measurement, gap.capture, gap.end_ns, gap.reason});
}

void write_incident(Database& database, const Incident& one) {
    database.run("REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?)",
                 {one.start_ns, one.measurement, one.kind, one.end_ns, one.max_ns, to_json(one.details)});
}

void end_open_incidents(Database& database, std::int64_t end_ns) {
    database.run("UPDATE incidents SET end_ns = max(start_ns, ?) WHERE end_ns IS NULL", {end_ns});
}

std::int64_t measurement_row(Database& database, const std::string& name) {
    database.run("INSERT OR IGNORE INTO measurements (name) VALUES (?)", {name});
    return database.number("SELECT id FROM measurements WHERE name = ?", {name}).value_or(0);
}

/// Adds slices to one measurement.
class Appender {
public:
    Appender(Database& database, const std::string& name)
        : database_(database), id_(measurement_row(database, name)), slices_(database, id_) {
        Rows row =
            database.select("SELECT begin_ns, end_ns, ended, slices, setting FROM measurements WHERE id = ?", {id_});
        row.next();
        begin_ns_ = row.nullable(0);
        end_ns_ = row.nullable(1);
        ended_ = row.text(2);
        last_id_ = slice_ids_of(id_) + row.number(3);
        setting_ = row.nullable(4);
        slices_.remove(0, last_id_ + 1, last_id_ + 1);  // The stall that was in progress.
    }

    void add(const NewSlice& slice) {
        const std::string reason = ended_.empty() ? slice.gap_before : std::exchange(ended_, {});
        if (end_ns_ && (!reason.empty() || slice.begin_ns - *end_ns_ > kSecond)) {
            write_gap(database_, {slice.measurement, *end_ns_, std::max(slice.begin_ns, *end_ns_),
                                  reason.empty() ? "not_recorded" : reason});
        }
        insert(slice, ++last_id_);
        begin_ns_ = std::min(begin_ns_.value_or(slice.begin_ns), slice.begin_ns);
        end_ns_ = slice.end_ns;
    }

    /// It is not counted, so the next slice replaces it, unless a crash comes first.
    void add_stall(const NewSlice& stall) { insert(stall, last_id_ + 1); }

    void finish(std::int64_t present_ns) {
        slices_.merge_old(present_ns);
        database_.run(
            "UPDATE measurements SET begin_ns = ?, end_ns = ?, ended = ?, slices = ?, setting = ? WHERE id = ?",
            {begin_ns_, end_ns_, ended_, last_id_ - slice_ids_of(id_), setting_, id_});
    }

private:
    void insert(const NewSlice& slice, std::int64_t id) {
        Result outline = result_from_value(parse_json(packed_outline(slice.packed)));
        if (!setting_ || !changed_settings(slices_.setting(*setting_), outline).empty()) {
            outline.spikes = {};
            database_.run("INSERT INTO settings (measurement, outline) VALUES (?, ?)",
                          {id_, to_json(to_value(outline))});
            setting_ = database_.number("SELECT last_insert_rowid()");
        }
        const std::int64_t setting = setting_.value_or(0);
        const std::int64_t at_ns = slice.begin_ns + (slice.end_ns - slice.begin_ns) / 2;
        slices_.insert({0, id, id, setting, slice.begin_ns, slice.end_ns, at_ns, at_ns},
                       slices_.compress(setting, slice.packed));
    }

    Database& database_;
    std::int64_t id_;
    Slices slices_;
    std::optional<std::int64_t> begin_ns_;
    std::optional<std::int64_t> end_ns_;
    std::string ended_;
    std::int64_t last_id_ = 0;
    std::optional<std::int64_t> setting_;
};

std::uint64_t bytes_of(Database& database, const char* pages) {
    return database.number(pages).value_or(0) * database.number("PRAGMA page_size").value_or(0);
}

/// Deletes the oldest of everything until it fits with room to spare, and returns up to when.
std::optional<std::int64_t> delete_oldest(Database& database, std::uint64_t most_bytes) {
    const auto used = [&] {
        return bytes_of(database, "PRAGMA page_count") - bytes_of(database, "PRAGMA freelist_count");
    };
    if (used() <= most_bytes) {
        return std::nullopt;
    }
    std::map<std::int64_t, Slices> all;
    for (Rows rows = database.select("SELECT id FROM measurements"); rows.next();) {
        all.try_emplace(rows.number(0), database, rows.number(0));
    }
    std::optional<std::int64_t> until_ns;
    while (used() > most_bytes - most_bytes / 20) {
        std::optional<Slice> oldest;
        std::int64_t owner = 0;
        for (auto& [id, slices] : all) {
            if (const auto own = slices.oldest(); own && (!oldest || own->begin_ns < oldest->begin_ns)) {
                oldest = own;
                owner = id;
            }
        }
        if (!oldest) {
            break;
        }
        all.at(owner).remove(oldest->level, oldest->id, oldest->id);
        if (all.at(owner).has_parts(*oldest)) {
            continue;
        }
        until_ns = oldest->end_ns;
        database.run("DELETE FROM settings WHERE measurement = ? AND id < ?", {owner, oldest->setting});
        database.run(
            "DELETE FROM events WHERE measurement = (SELECT name FROM measurements WHERE id = ?) AND unix_ns < ?",
            {owner, until_ns});
        database.run("DELETE FROM readings WHERE unix_ns < ?", {until_ns});
        database.run("DELETE FROM incidents WHERE start_ns < ?1 AND end_ns < ?1", {until_ns});
        database.run("DELETE FROM gaps WHERE start_ns < ?1 AND end_ns < ?1 AND reason != 'history_cap'", {until_ns});
        database.run("REPLACE INTO gaps SELECT begin_ns, name, '', ?, 'history_cap' FROM measurements WHERE id = ?",
                     {until_ns, owner});
    }
    return until_ns;
}

}  // namespace

HistoryWriter::Outcome HistoryWriter::write(const HistoryBatch& batch, const Orders& orders) {
    try {
        if (!database_ || database_->has_moved()) {
            database_.emplace(file_, Database::Use::kWrite);
        }
        return transact(*database_, batch, orders);
    } catch (const DamagedHistory& damage) {
        throw DamagedHistory(fmt::format("the history {} is damaged ({}); it is kept as {}, and a new one begins",
                                         quote(file_.native()), damage.what(), quote(move_aside(orders.present_ns))));
    } catch (const std::exception& error) {
        if (database_) {
            database_->roll_back();
            if (orders.is_last && has_taken_over_) {
                open_file(stop_mark(), O_CREAT | O_WRONLY);  // An empty file fits on a full disk.
            }
        }
        throw environment_error("cannot write the history {}: {}", quote(file_.native()), error.what());
    }
}

HistoryWriter::Outcome HistoryWriter::transact(Database& database, const HistoryBatch& batch, const Orders& orders) {
    // The write-ahead log counts against the cap too. In a long one, pages that are reused reach the file only once.
    const std::uint64_t log_bytes = std::min(orders.cap_bytes / 4, 128 * kMebibyte);
    database.run(fmt::format("PRAGMA journal_size_limit = {}", log_bytes / 2));
    database.run(fmt::format("PRAGMA wal_autocheckpoint = {}", log_bytes / 2 / 1024));
    database.run("BEGIN IMMEDIATE");
    Outcome outcome;
    if (!has_taken_over_) {
        take_over(database, orders.present_ns, outcome);
    }
    std::map<std::string, Appender> appenders;
    for (const NewSlice& slice : batch.slices) {
        appenders.try_emplace(slice.measurement, database, slice.measurement).first->second.add(slice);
    }
    for (const NewSlice& stall : batch.stalls) {
        appenders.try_emplace(stall.measurement, database, stall.measurement).first->second.add_stall(stall);
    }
    for (auto& [name, appender] : appenders) {
        appender.finish(orders.present_ns);
    }
    database.run("UPDATE measurements SET is_first = (name = ?1) WHERE is_first != (name = ?1)",
                 {orders.first_measurement});
    for (const auto& [measurement, event] : batch.events) {
        database.run("REPLACE INTO events VALUES (?, ?, ?, ?)",
                     {measurement, event.unix_ns, event.kind, event.amount_ns});
    }
    for (const Incident& incident : batch.incidents) {
        write_incident(database, incident);
    }
    for (const Gap& gap : batch.gaps) {
        write_gap(database, gap);
    }
    for (const TimeReading& reading : batch.readings) {
        database.run("REPLACE INTO readings VALUES (?, ?)", {reading.unix_ns, to_json(reading.figures)});
    }
    if (orders.is_last) {
        end_open_incidents(database, orders.present_ns);
        database.run("UPDATE measurements SET ended = 'stop' WHERE ended = ''");
    }
    outcome.deleted_until_ns = delete_oldest(database, orders.cap_bytes - log_bytes);
    if (bytes_of(database, "PRAGMA page_count") > orders.cap_bytes - log_bytes) {
        for (Rows pages = database.select("PRAGMA incremental_vacuum"); pages.next();) {
        }
    }
    outcome.bytes = bytes_of(database, "PRAGMA page_count");
    database.run("COMMIT");
    if (!std::exchange(has_taken_over_, true)) {
        unlink(stop_mark().c_str());
    }
    if (orders.is_last) {
        database.fold_log();
    }
    return outcome;
}

/// A measurement that is still marked as being recorded was not stopped.
void HistoryWriter::take_over(Database& database, std::int64_t present_ns, Outcome& outcome) const {
    outcome.has_earlier_life = database.number("SELECT count(*) FROM measurements") > 0;
    const auto last_ns = database.number("SELECT max(end_ns) FROM measurements WHERE ended = ''");
    if (!last_ns) {
        return;
    }
    const bool crashed = access(stop_mark().c_str(), F_OK) != 0;
    end_open_incidents(database, *last_ns);
    database.run("UPDATE measurements SET ended = ?, slices = slices + 1 WHERE ended = ''",
                 {crashed ? "crash" : "unwritten"});
    if (crashed) {
        Incident& crash = outcome.crash.emplace(Incident{"", "crash", *last_ns, std::max(*last_ns, present_ns)});
        crash.details.set("summary", "bc635d did not stop cleanly");
        write_incident(database, crash);
    }
}

std::string HistoryWriter::move_aside(std::int64_t present_ns) {
    database_.reset();
    std::string aside = fmt::format("{}.damaged-{}", file_.native(), present_ns);
    for (const char* ending : {"-wal", "-shm", ""}) {
        if (rename((file_.native() + ending).c_str(), (aside + ending).c_str()) != 0 && errno != ENOENT) {
            throw environment_error("the history {} is damaged, and cannot be moved aside: {}", quote(file_.native()),
                                    errno_text());
        }
    }
    return aside;
}

}  // namespace bc635
