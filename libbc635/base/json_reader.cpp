#include <bc635/value.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/json_stream.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Builds a Value from the parser's events, so that depth is checked before anything recurses.
class ValueBuilder final : public nlohmann::json_sax<nlohmann::json> {
public:
    using Taker = std::function<bool(JsonPath, const Value&)>;

    explicit ValueBuilder(Taker taker = {}) : taker_(std::move(taker)) {}

    Value take() { return std::move(whole_); }

    bool null() override { return add(Value()); }
    bool boolean(bool flag) override { return add(flag); }
    bool number_integer(std::int64_t number) override { return add(number); }
    bool number_unsigned(std::uint64_t number) override {
        return number > std::numeric_limits<std::int64_t>::max() ? add(static_cast<double>(number)) : add(number);
    }
    bool number_float(double number, const std::string& /*text*/) override { return add(number); }
    bool string(std::string& text) override { return add(std::move(text)); }
    bool binary(binary_t& /*bytes*/) override { return false; }

    bool start_object(std::size_t /*size*/) override { return open(true); }
    bool start_array(std::size_t /*size*/) override { return open(false); }
    bool end_object() override { return close(std::move(open_.back().members)); }
    bool end_array() override { return close(std::move(open_.back().items)); }
    bool key(std::string& name) override {
        path_.back() = name;
        return true;
    }

    bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                     const nlohmann::json::exception& error) override {
        constexpr std::size_t kLongest = 240;
        const std::string_view message = error.what();
        // The message starts with the library's own code, in brackets.
        throw bad_input("invalid JSON: {}", printable(message.substr(message.find(' ') + 1, kLongest)));
    }

private:
    static constexpr std::size_t kDeepest = 32;

    struct Container {
        bool is_object;
        std::size_t held_before;
        Value::Array items;
        Value::Object members;
    };

    bool open(bool is_object) {
        if (open_.size() == kDeepest) {
            throw bad_input("the JSON is nested more than {} deep", kDeepest);
        }
        open_.push_back({is_object, held_});
        path_.emplace_back(kJsonItem);
        return true;
    }

    bool close(Value container) {
        refuse_repeated_keys(container);
        const std::size_t inside = held_ - open_.back().held_before;
        open_.pop_back();
        path_.pop_back();
        return add(std::move(container), inside);
    }

    static void refuse_repeated_keys(const Value& container) {
        if (!container.is_object()) {
            return;
        }
        auto keys = mapped<std::string_view>(container.members(), &Value::Object::value_type::first);
        std::ranges::sort(keys);
        if (const auto repeated = std::ranges::adjacent_find(keys); repeated != keys.end()) {
            throw bad_input("the JSON key {} appears twice in one object", quote(*repeated));
        }
    }

    bool add(Value value, std::size_t values_inside = 0) {
        if (taker_ && taker_(path_, value)) {
            held_ -= values_inside;
            return true;
        }
        if (++held_ > kMostJsonValuesHeld && taker_) {
            throw bad_input("the JSON has more than the limit of {} values beside its series and spikes",
                            format_count(kMostJsonValuesHeld));
        }
        if (open_.empty()) {
            whole_ = std::move(value);
        } else if (open_.back().is_object) {
            open_.back().members.emplace_back(std::move(path_.back()), std::move(value));
        } else {
            open_.back().items.push_back(std::move(value));
        }
        return true;
    }

    Taker taker_;
    std::vector<Container> open_;
    std::vector<std::string> path_;
    std::size_t held_ = 0;
    Value whole_;
};

/// The characters of the pieces, as the parser wants them. Without pieces, it is their end.
class PieceIterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    explicit PieceIterator(const std::function<std::string_view()>* next_piece = nullptr) : next_piece_(next_piece) {}

    char operator*() const { return piece_.front(); }
    PieceIterator& operator++() {
        piece_.remove_prefix(1);
        return *this;
    }
    /// Only this fetches a piece, so that the caller is still at the piece in which an error is found.
    bool operator!=(const PieceIterator& /*end*/) const {
        if (piece_.empty()) {
            piece_ = (*next_piece_)();
        }
        return !piece_.empty();
    }

private:
    const std::function<std::string_view()>* next_piece_;
    mutable std::string_view piece_;
};

}  // namespace

Value parse_json(std::string_view text) {
    ValueBuilder builder;
    nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
    return builder.take();
}

Value parse_json_pieces(const std::function<std::string_view()>& next_piece,
                        const std::function<bool(JsonPath, const Value&)>& take) {
    ValueBuilder builder(take);
    nlohmann::json::sax_parse(PieceIterator(&next_piece), PieceIterator(), &builder);
    return builder.take();
}

}  // namespace bc635
