#include <bc635/value.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

template <typename T, typename Variant>
auto& alternative(Variant& data, std::string_view wanted) {
    constexpr std::array kNames{"null", "true or false", "a whole number", "a fraction or a number beyond 2^63",
                                "text", "an array",      "an object"};
    auto* held = std::get_if<T>(&data);
    if (held == nullptr) {
        throw bad_input("expected {}, found {}", wanted, kNames.at(data.index()));
    }
    return *held;
}

}  // namespace

Value::Value() noexcept = default;
Value::Value(bool flag) noexcept : data_(flag) {}
Value::Value(std::int64_t number) noexcept : data_(number) {}
Value::Value(double number) noexcept : data_(number) {}
Value::Value(std::string text) noexcept : data_(std::move(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(Array items) noexcept : data_(std::move(items)) {}
Value::Value(Object members) noexcept : data_(std::move(members)) {}
Value::Value(const std::vector<std::string>& texts) : data_(Array(texts.begin(), texts.end())) {}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

bool Value::as_bool() const {
    return alternative<bool>(data_, "true or false");
}

std::int64_t Value::as_integer() const {
    // Tools that hold every number as a double write 1e9 or 3.0.
    constexpr double kLargestExact = 0x1p53;
    const auto* number = std::get_if<double>(&data_);
    if (number != nullptr && std::fabs(*number) <= kLargestExact && std::trunc(*number) == *number) {
        return static_cast<std::int64_t>(*number);
    }
    return alternative<std::int64_t>(data_, "a whole number");
}

double Value::as_number() const {
    return is_integer() ? static_cast<double>(as_integer()) : alternative<double>(data_, "a number");
}

const std::string& Value::as_string() const {
    return alternative<std::string>(data_, "text");
}

const Value::Array& Value::items() const {
    static const Array none;
    return is_null() ? none : alternative<Array>(data_, "an array");
}

const Value::Object& Value::members() const {
    static const Object none;
    return is_null() ? none : alternative<Object>(data_, "an object");
}

const Value& Value::operator[](std::string_view key) const noexcept {
    static const Value null;
    if (const auto* object = std::get_if<Object>(&data_)) {
        for (const auto& [name, value] : *object) {
            if (name == key) {
                return value;
            }
        }
    }
    return null;
}

Value& Value::set(std::string_view key, Value value) {
    Object& object = is_null() ? data_.emplace<Object>() : alternative<Object>(data_, "an object");
    const auto member = std::ranges::find(object, key, &Object::value_type::first);
    if (member == object.end()) {
        object.emplace_back(key, std::move(value));
    } else {
        member->second = std::move(value);
    }
    return *this;
}

Value& Value::update(const Value& other) {
    for (const auto& [key, value] : other.members()) {
        set(key, value);
    }
    return *this;
}

void Value::push(Value value) {
    (is_null() ? data_.emplace<Array>() : alternative<Array>(data_, "an array")).push_back(std::move(value));
}

bool Value::operator==(const Value& other) const {
    if (is_number() && other.is_number() && is_integer() != other.is_integer()) {
        return as_number() == other.as_number();
    }
    if (is_object() && other.is_object()) {
        return std::is_permutation(members().begin(), members().end(), other.members().begin(), other.members().end());
    }
    return data_ == other.data_;
}

}  // namespace bc635
