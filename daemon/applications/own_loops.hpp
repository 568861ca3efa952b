#pragma once

#include <map>
#include <memory>
#include <vector>

#include "daemon/applications/loop_door.hpp"
#include "daemon/applications/own_loop.hpp"
#include "daemon/config/options.hpp"
#include "engine/system/machine.hpp"

namespace bc635::daemon {

/// The applications' loops, present and past. It decides which program gets which name.
class OwnLoops final : public Service {
public:
    static constexpr std::size_t kMostLoops = 64;
    static constexpr std::size_t kMostLoopsOfAUser = 32;

    /// `connect` is called for each loop before its first part. Throws Error.
    OwnLoops(const Facilities& facilities, StateFolder& state, std::function<void(PartSource&)> connect);

    /// Throws Error if a configured measurement would take the name of a loop that is in use.
    void check(const Options& options) const;
    void reconfigure(const Options& options);
    /// Saves the runs of those whose names configured measurements have taken, and forgets them.
    void make_way();
    void collect();

    /// In the order in which they came.
    const std::vector<std::shared_ptr<OwnLoop>>& list() const noexcept { return list_; }
    OwnLoop* find(const std::string& name) const;

    void add_status(Value& status) override;
    void stop() override;

private:
    OwnLoop& add(const std::string& name);
    void receive(Program program);
    void admit(Program program);
    /// 0, or the error number for the program.
    int clear_the_way(const Program& program);
    /// For a new loop, or for one that is nobody's yet.
    bool make_room(uid_t user, const OwnLoop* unowned = nullptr);
    bool may_begin_a_run(uid_t user);
    bool retire(OwnLoop& loop, std::string_view reason);
    void refuse(const Program& program, int error_number);
    void tick();
    Value machine_conditions();

    std::function<void(PartSource&)> connect_;
    LoopTracing tracing_;
    OwnLoop::Surroundings surroundings_;
    StoreOptions store_options_;
    std::vector<std::string> configured_;
    std::vector<std::shared_ptr<OwnLoop>> list_;
    std::optional<MachineState> machine_;
    Value machine_conditions_;
    std::int64_t machine_read_ns_ = 0;
    std::map<uid_t, std::int64_t> paid_until_ns_;  ///< Each new run costs its user a second.
    std::size_t looks_ = 0;                        ///< The loops take turns.
    int offers_waiting_ = 0;
    std::uint64_t refusals_ = 0;
    std::string last_refusal_;
    std::int64_t refused_ns_ = 0;
    std::int64_t refusal_logged_ns_ = 0;
    std::int64_t used_ns_ = 0;
    Timer ticking_;
    LoopDoor door_;
};

}  // namespace bc635::daemon
