// Prometheus's text format: labels, numbers and families.
#pragma once

#include <fmt/core.h>

#include <bc635/value.hpp>

#include <functional>
#include <string>
#include <utility>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// `name="value"`, as valid UTF-8 on one line whatever the value holds.
inline std::string label(std::string_view name, std::string_view value) {
    std::string text = fmt::format("{}=\"", name);
    for (const char c : printable(value)) {
        if (c == '\\' || c == '"') {
            text += '\\';
        }
        text += c;
    }
    return text + '"';
}

inline std::string label(std::string_view labels, std::string_view name, std::string_view value) {
    return fmt::format("{}{}{}", labels, labels.empty() ? "" : ",", label(name, value));
}

inline std::string with_simulated(std::string_view labels, bool simulated) {
    return label(labels, "simulated", simulated ? "true" : "false");
}

template <typename Number>
double in_seconds(Number ns) {
    return static_cast<double>(ns) / kSecond;
}

/// A bound that is not known is infinite, so that an alert on its size fires.
inline std::string bound_in_seconds(const Value& ns) {
    return ns.is_number() ? fmt::format("{}", in_seconds(ns.as_number())) : "+Inf";
}

/// Writes families one after another. One without samples leaves nothing.
class MetricsPage {
public:
    void counter(std::string_view name, std::string_view help) { family("counter", name, help); }
    void gauge(std::string_view name, std::string_view help) { family("gauge", name, help); }
    void family(std::string_view type, std::string_view name, std::string_view help) {
        name_ = fmt::format("bc635_{}", name);
        heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    }

    template <typename Number>
    void sample(std::string_view labels, const Number& value, std::string_view suffix = {}) {
        text_ += std::exchange(heading_, {});
        text_ += fmt::format("{}{}{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{", labels,
                             labels.empty() ? "" : "}", value);
    }
    /// One for each pair of labels and a subject.
    void samples(const auto& labelled, const auto& value_of) {
        for (const auto& [labels, subject] : labelled) {
            sample(labels, std::invoke(value_of, subject));
        }
    }
    void flag(std::string_view labels, bool value) { sample(labels, value ? 1 : 0); }

    std::string take() { return std::move(text_); }

private:
    std::string text_;
    std::string name_;
    std::string heading_;
};

/// The card's offset from the host, and what became of chrony's samples, from the daemon's `status`.
void write_time_quality(MetricsPage& page, const Value& status);

}  // namespace bc635::daemon
