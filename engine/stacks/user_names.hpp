#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "engine/stacks/call_chain.hpp"
#include "engine/stacks/frames.hpp"

namespace bc635 {

struct UserFrames {
    Frames frames{kUnnamedUserFrames};
    std::string task;      ///< The thread's name once they were found. An exec since the sample would have changed it.
    bool refused = false;  ///< This process may not look into that one.
};

/// Unwinds and names the user part of call chains, from what their processes have mapped now.
class UserNames {
public:
    UserNames();

    /// One for each chain. Another process's memory map and files can keep a reader waiting for ever, so a thread reads
    /// them. If that takes over a quarter of a second, frames stay unnamed until it has ended.
    std::vector<UserFrames> frames(std::vector<CallChain> chains);

private:
    class Reader;
    std::shared_ptr<Reader> reader_;
    std::future<std::vector<UserFrames>> reading_;
};

}  // namespace bc635
