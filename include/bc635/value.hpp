#pragma once

#include <bc635/export.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace bc635 {

/// A JSON value, for the open-ended parts of results and for the socket. Objects keep their keys in order.
/// Build them as `Value::Object{{"key", 1}}` and `Value::Array{1, 2}`.
class BC635_API Value {
public:
    using Array = std::vector<Value>;
    using Object = std::vector<std::pair<std::string, Value>>;

    Value() noexcept;
    Value(std::nullptr_t) noexcept : Value() {}
    Value(bool flag) noexcept;
    Value(std::int64_t number) noexcept;
    template <std::integral T>
    Value(T number) noexcept : Value(static_cast<std::int64_t>(number)) {}
    Value(double number) noexcept;
    Value(std::string text) noexcept;
    Value(std::string_view text);
    Value(const char* text);
    Value(Array items) noexcept;
    Value(Object members) noexcept;
    Value(const std::vector<std::string>& texts);
    template <typename T>
    Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}

    Value(const Value& other);
    Value(Value&& other) noexcept;
    Value& operator=(const Value& other);
    Value& operator=(Value&& other) noexcept;
    ~Value();

    bool is_null() const noexcept { return std::holds_alternative<std::monostate>(data_); }
    bool is_bool() const noexcept { return std::holds_alternative<bool>(data_); }
    bool is_integer() const noexcept { return std::holds_alternative<std::int64_t>(data_); }
    bool is_number() const noexcept { return is_integer() || std::holds_alternative<double>(data_); }
    bool is_string() const noexcept { return std::holds_alternative<std::string>(data_); }
    bool is_array() const noexcept { return std::holds_alternative<Array>(data_); }
    bool is_object() const noexcept { return std::holds_alternative<Object>(data_); }

    /// Each throws Error if the value has another type.
    bool as_bool() const;
    std::int64_t as_integer() const;
    double as_number() const;
    const std::string& as_string() const;

    /// The elements or members; none for null. Each throws Error for any other type.
    const Array& items() const;
    const Object& members() const;

    /// The member, or null if this is no object or has no such key.
    const Value& operator[](std::string_view key) const noexcept;

    /// Adds or replaces a member, and returns this object. Null becomes an object.
    Value& set(std::string_view key, Value value);
    /// Sets every member of `other`.
    Value& update(const Value& other);
    /// Appends an element. Null becomes an array.
    void push(Value value);

    /// Numbers compare by value, and objects whatever the order of their keys.
    bool operator==(const Value& other) const;

private:
    std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object> data_;
};

/// Throws Error, with the line, if the text is not JSON or is nested more than 32 deep.
BC635_API Value parse_json(std::string_view text);

/// One line, without a newline. Bytes that are not UTF-8 become U+FFFD; numbers that are not finite become null.
BC635_API std::string to_json(const Value& value);
/// The same, indented and with a final newline.
BC635_API std::string to_indented_json(const Value& value);

}  // namespace bc635
