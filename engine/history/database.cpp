#include "engine/history/database.hpp"

#include <sqlite3.h>

#include "engine/history/slices.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr int kApplicationId = 0xbc635;

/// A measurement's `ended` is empty while a daemon records it, and else the reason for the gap that has begun.
constexpr const char* kTables = R"(
    CREATE TABLE measurements (id INTEGER PRIMARY KEY, name TEXT UNIQUE, is_first INTEGER DEFAULT 0,
        begin_ns INTEGER, end_ns INTEGER, ended TEXT DEFAULT '', slices INTEGER DEFAULT 0, setting INTEGER);
    CREATE TABLE settings (id INTEGER PRIMARY KEY, measurement INTEGER, outline TEXT);
    CREATE TABLE events (measurement TEXT, unix_ns INTEGER, kind TEXT, amount_ns INTEGER,
        PRIMARY KEY (measurement, unix_ns, kind)) WITHOUT ROWID;
    CREATE TABLE incidents (start_ns INTEGER, measurement TEXT, kind TEXT, end_ns INTEGER, max_ns INTEGER, details TEXT,
        PRIMARY KEY (start_ns, measurement, kind));
    CREATE TABLE gaps (start_ns INTEGER, measurement TEXT, capture TEXT, end_ns INTEGER, reason TEXT,
        PRIMARY KEY (start_ns, measurement, capture)) WITHOUT ROWID;
    CREATE TABLE readings (unix_ns INTEGER PRIMARY KEY, figures TEXT);)";

int check_sqlite(sqlite3* connection, int code) {
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
        throw DamagedHistory(sqlite3_errmsg(connection));
    }
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
        const int cause = code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(connection) : 0;
        throw environment_error("{}{}", sqlite3_errmsg(connection), cause != 0 ? ": " + errno_text(cause) : "");
    }
    return code;
}

}  // namespace

Rows::Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

bool Rows::next() {
    return check_sqlite(sqlite3_db_handle(statement_.get()), sqlite3_step(statement_.get())) == SQLITE_ROW;
}

std::int64_t Rows::number(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::optional<std::int64_t> Rows::nullable(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL ? std::nullopt : std::optional(number(column));
}

std::string_view Rows::bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(const Path& file, Use use) : connection_(nullptr, sqlite3_close) {
    sqlite3* opened = nullptr;
    const int flags = use == Use::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    const int code = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened, flags, nullptr);
    connection_.reset(opened);
    check_sqlite(opened, code);
    // Closing must not write to a file that is damaged or newer. It also leaves the log's files in place, which a
    // reader needs who may not make them.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    sqlite3_busy_timeout(opened, use == Use::kRead ? 5000 : 200);
    // The daemon's memory is locked. Small pages keep each write to the log small.
    run_script("PRAGMA cache_size = -1024; PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF");
    const bool exists = has_schema();
    if (use == Use::kRead) {
        if (!exists) {
            throw environment_error("nothing has been written to it yet");
        }
        return;
    }
    run_script(std::string(exists ? "" : "PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL;") +
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF");
    if (!exists) {
        std::string tables = kTables;
        for (std::size_t level = 0; level < kSliceLevels.size(); ++level) {
            tables += fmt::format(
                "CREATE TABLE slices_{} (id INTEGER PRIMARY KEY, first_id INTEGER, setting INTEGER, begin_ns INTEGER, "
                "end_ns INTEGER, first_at_ns INTEGER, last_at_ns INTEGER, body BLOB);",
                level);
        }
        run_script(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", tables,
                               kApplicationId, kHistorySchema));
    }
}

bool Database::has_schema() {
    const std::int64_t version = number("PRAGMA user_version").value_or(0);
    if (version > kHistorySchema) {
        throw environment_error(
            "it has schema {}, and this release knows schema {}; it is left alone: use a newer "
            "bc635, or move it away",
            version, kHistorySchema);
    }
    if (number("SELECT count(*) FROM sqlite_schema") == 0) {
        return false;
    }
    if (version != kHistorySchema || number("PRAGMA application_id") != kApplicationId) {
        throw DamagedHistory("it is another program's database");
    }
    return true;
}

void Database::run_script(const std::string& sql) {
    check_sqlite(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Rows Database::select(const std::string& sql, Arguments arguments, std::optional<std::string_view> blob) {
    auto& kept = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
    if (!kept) {
        sqlite3_stmt* prepared = nullptr;
        const int code = sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr);
        if (code == SQLITE_ERROR) {
            throw DamagedHistory(sqlite3_errmsg(connection_.get()));  // A table or a column is missing.
        }
        check_sqlite(connection_.get(), code);
        kept.reset(prepared);
    }
    int place = 0;
    for (const Value& value : arguments) {
        const int code = value.is_null() ? sqlite3_bind_null(kept.get(), ++place)
                         : value.is_integer()
                             ? sqlite3_bind_int64(kept.get(), ++place, value.as_integer())
                             : sqlite3_bind_text64(kept.get(), ++place, value.as_string().data(),
                                                   value.as_string().size(), SQLITE_TRANSIENT, SQLITE_UTF8);
        check_sqlite(connection_.get(), code);
    }
    if (blob) {
        check_sqlite(connection_.get(), sqlite3_bind_blob64(kept.get(), ++place, blob->data(), blob->size(), nullptr));
    }
    return Rows(kept.get());
}

std::optional<std::int64_t> Database::number(const std::string& sql, Arguments arguments) {
    Rows rows = select(sql, arguments);
    return rows.next() ? rows.nullable(0) : std::nullopt;
}

void Database::fold_log() noexcept {
    sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
}

void Database::roll_back() noexcept {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

bool Database::has_moved() const {
    int moved = 0;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

}  // namespace bc635
