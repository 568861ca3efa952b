// SQLite behind two classes, and the history's schema.
#pragma once

#include <bc635/error.hpp>
#include <bc635/value.hpp>

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "libbc635/base/file.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace bc635 {

inline constexpr int kHistorySchema = 1;

/// The file is no history, or its content is wrong. Trying again cannot help.
class DamagedHistory : public Error {
public:
    explicit DamagedHistory(const std::string& message) : Error(Kind::kEnvironment, message) {}
};

/// A statement that runs. It stands before its first row.
class Rows {
public:
    explicit Rows(sqlite3_stmt* statement);

    bool next();
    std::int64_t number(int column) const;
    std::optional<std::int64_t> nullable(int column) const;
    /// Until the next row.
    std::string_view bytes(int column) const;
    std::string text(int column) const { return std::string(bytes(column)); }

private:
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// For one thread at a time. Every call throws Error.
class Database {
public:
    enum class Use { kRead, kWrite };
    /// Whole numbers, text and null.
    using Arguments = std::initializer_list<Value>;

    /// To write, it makes the file and the schema if they are missing. It refuses a newer schema, and changes nothing.
    Database(const Path& file, Use use);

    /// The same SQL cannot run twice at once. A blob is the argument after the others.
    Rows select(const std::string& sql, Arguments arguments = {}, std::optional<std::string_view> blob = {});
    void run(const std::string& sql, Arguments arguments = {}) { select(sql, arguments).next(); }
    /// The first column of the first row.
    std::optional<std::int64_t> number(const std::string& sql, Arguments arguments = {});

    /// Moves the write-ahead log into the file, so that a copy of that alone is whole. If it cannot, the log stays.
    void fold_log() noexcept;
    void roll_back() noexcept;
    /// Whether somebody has removed or renamed the file.
    bool has_moved() const;

private:
    void run_script(const std::string& sql);
    bool has_schema();

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
    std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace bc635
