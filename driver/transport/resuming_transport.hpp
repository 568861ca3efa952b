#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/card/transport.hpp"

namespace bc635 {

/// One opening of a card, with all that is held for it. The calls are those of Transport, from the owner's thread.
class Attachment {
public:
    virtual ~Attachment() = default;

    virtual Transport& transport() noexcept = 0;
    virtual Value conditions() = 0;
    virtual std::vector<std::string> warnings() = 0;
    virtual void measure_on(int cpu, int priority) = 0;
    virtual void maintain() = 0;
    virtual std::optional<std::string> loss() = 0;
};

/// Throws Error while the card cannot be had.
using Attach = std::function<std::unique_ptr<Attachment>()>;

/// A transport that outlasts its card. `maintain` lets go of an attachment that is lost, once no thread is inside it,
/// and attaches again when it can. Meanwhile the card reads as gone.
std::unique_ptr<Transport> make_resuming(std::unique_ptr<Attachment> first, Attach attach_again);

}  // namespace bc635
