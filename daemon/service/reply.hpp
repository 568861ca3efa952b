#pragma once

#include <bc635/error.hpp>
#include <bc635/value.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <string>

namespace bc635::daemon {

/// A reply as it is sent, newline included. Many connections may share one.
using ReplyLine = std::shared_ptr<const std::string>;

/// An Error that chooses its reply's code, one of those in `bc635::refusal`.
class Refusal : public Error {
public:
    Refusal(std::string_view code, const std::string& message) : Error(Kind::kBadInput, message), code_(code) {}

    std::string_view code() const noexcept { return code_; }

private:
    std::string_view code_;
};

/// `{"ok":true}` with one more member, if the key is not empty.
ReplyLine success_line(std::string_view key = {}, const Value& value = {});
ReplyLine refusal_line(std::string_view code, std::string_view message);
/// Bad input is a `bad_request`; any other exception but a Refusal is `failed`.
ReplyLine refusal_line(const std::exception_ptr& error);

/// Sends the answer to a request. Call it once, on the loop, at any time; the client may have gone by then.
using Respond = std::function<void(ReplyLine)>;

}  // namespace bc635::daemon
