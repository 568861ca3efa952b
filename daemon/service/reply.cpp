#include "daemon/service/reply.hpp"

#include <fmt/core.h>

#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {

ReplyLine success_line(std::string_view key, const Value& value) {
    return std::make_shared<const std::string>(
        key.empty() ? "{\"ok\":true}\n" : fmt::format("{{\"ok\":true,{}:{}}}\n", to_json(key), to_json(value)));
}

ReplyLine refusal_line(std::string_view code, std::string_view message) {
    const Value error = Value::Object{{"code", code}, {"message", message}};
    return std::make_shared<const std::string>(to_json(Value::Object{{"ok", false}, {"error", error}}) + '\n');
}

ReplyLine refusal_line(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const Refusal& cause) {
        return refusal_line(cause.code(), cause.what());
    } catch (const Error& cause) {
        return refusal_line(cause.kind() == Error::Kind::kBadInput ? refusal::kBadRequest : refusal::kFailed,
                            cause.what());
    } catch (const std::exception& cause) {
        return refusal_line(refusal::kFailed, cause.what());
    }
}

}  // namespace bc635::daemon
