#include <sys/stat.h>

#include "daemon/store/checkpoint_file.hpp"
#include "daemon/store/saved_runs.hpp"
#include "daemon/store/store.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

using StoreFiles = InScratchFolder;

TEST_F(StoreFiles, ACheckpointKeepsUnsettledSamplesApart) {
    write_checkpoint(folder_ / "live.json", {card_part(10), card_part(3, {"eth1"})});
    const Restored restored = restore_checkpoint(folder_ / "live.json");
    ASSERT_TRUE(restored.checkpoint);
    EXPECT_EQ(restored.checkpoint->run, card_part(10));
    EXPECT_EQ(restored.checkpoint->unsettled, card_part(3, {"eth1"}));
}

TEST_F(StoreFiles, APipeInTheCheckpointsPlaceIsSetAsideWithoutWaiting) {
    ASSERT_EQ(mkfifo((folder_ / "live.json").c_str(), 0600), 0);
    EXPECT_NE(restore_checkpoint(folder_ / "live.json").warning.find("not a regular file"), std::string::npos);
    EXPECT_EQ(list_folder(folder_), std::vector<std::string>{"live.json.damaged-1"});
}

TEST_F(StoreFiles, RunsThatStartedInOneSecondGetDifferentNames) {
    SavedRuns runs(folder_);
    EXPECT_EQ(runs.keep(card_part(1)), "run-20260131T090000Z");
    EXPECT_EQ(runs.keep(card_part(2)), "run-20260131T090000Z-2");
    EXPECT_EQ(result_from_value(runs.load("run-20260131T090000Z")), card_part(1));
}

TEST_F(StoreFiles, TheListCountsEachAlarmOnceNamesSharersAndFollowsTheFiles) {
    SavedRuns runs(folder_);
    runs.save("slot-2", card_part(7, {"eth1"}), IfExists::kFail);
    const Value entry = runs.list().items().at(0);
    EXPECT_EQ(entry["name"], Value("slot-2"));
    EXPECT_EQ(entry["count"], Value(7));
    EXPECT_EQ(entry["max_ns"], Value(9'000));
    EXPECT_EQ(entry["shared_with"], parse_json(R"(["eth1"])"));

    runs.save("slot-2", card_part(80), IfExists::kReplace);
    EXPECT_EQ(runs.list().items().at(0)["count"], Value(80));
    std::filesystem::remove(folder_ / "slot-2.json");
    EXPECT_TRUE(runs.list().items().empty());
}

/// As in a flood, a part's spike is explained only in time for the next part, unless the caller waits.
class SlowToExplain final : public PartSource {
public:
    using PartSource::PartSource;

    void collect() override { hand_out(std::exchange(unexplained_, 1)); }
    void collect_to_end_run() override { hand_out(std::exchange(unexplained_, 0) + 1); }
    const Result& overdue() const noexcept override { return none_; }

private:
    void hand_out(std::size_t spikes) {
        Result part = card_part(1);
        part.spikes.add(std::vector<Spike>(spikes));
        tell_listeners(part);
    }

    std::size_t unexplained_ = 0;
    Result none_;
};

TEST_F(StoreFiles, AResetLeavesNoSpikeOfTheOldRunForTheNew) {
    EventLoop loop;
    Router router(0);
    Worker worker(loop);
    const Folders folders{folder_, folder_};
    StateFolder state(folder_);
    SlowToExplain source(router, "");
    Store store({loop, router, worker, folders}, state, source, state.checkpoint_path(""));
    source.collect();
    Value reply;
    store.reset({}, [&](const ReplyLine& line) { reply = parse_json(*line); });
    worker.drain();
    EXPECT_EQ(result_from_value(state.runs().load(reply["saved_as"].as_string())).spikes.count(), 2U);
    source.collect();
    EXPECT_EQ(store.live().spikes.count(), 0U);
}

}  // namespace
}  // namespace bc635::daemon
