#include "analysis/views/advice.hpp"
#include "analysis/views/qualification_text.hpp"
#include "libbc635/result/culprits.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

TEST(Advice, FitsTheEvidenceAndGoesNoFurther) {
    const Culprit hog{.kind = "task", .name = "hog", .spikes = 1, .policy = "fifo", .priority = 90};
    const Culprit poller{
        .kind = "task", .name = "web", .spikes = 9, .policy = "other", .priority = 0, .call = "poll()"};
    const auto owned = [](const char* kind, const char* name, const char* owner, std::uint64_t spikes = 9) {
        return Culprit{.kind = kind, .name = name, .spikes = spikes, .owner = owner};
    };
    const auto task = [](const char* name, int priority, std::vector<std::string> stack) {
        return Culprit{
            .kind = "task", .name = name, .spikes = 9, .priority = priority, .stacks = {{std::move(stack), 9}}};
    };
    const auto timer = [](const char* owner, std::int64_t ns = 9000) {
        return culprit_of({.causes = {{.kind = "irq", .name = "local timer", .duration_ns = ns, .owner = owner}}});
    };
    const char* const rt = R"({"priority": 80, "preempt_rt": true})";
    const std::vector<std::tuple<Culprit, const char*, std::string>> cases{
        {task("ctl", 60, {"spin", "main"}), R"({"priority": 80, "irq": {"thread_priority": 50}})", "Raise that thread"},
        {task("ctl", 60, {"spin", "main"}), rt, "its own code"},
        {task("ctl", 60, {"spin", "main"}), R"({"priority": 80, "preemption": "none"})", "its own code"},
        {task("kswapd0", 0, {"shrink_node", "kthread"}), rt, "even PREEMPT_RT"},
        {task("ctl", 0, {"do_syscall_64", "main"}), rt, "even PREEMPT_RT"},
        {hog, R"({"priority": 95, "preempt_rt": true})", "no stack shows"},
        {task("rcuc/1", 90, {"kthread"}), rt, "cannot be moved"},
        {task("rcuc/1", 1, {"kthread"}), rt, "rcu_nocbs"},
        {task("ksoftirqd/1", 0, {"kthread"}), "{}", "cannot be moved"},
        {timer("the sampler's own timers"), "{}", "every sample costs"},
        {timer("the sampler's own timers", 5'000'000), "{}", "Suspect a hypervisor"},
        {timer("tick_nohz_handler"), "{}", "tick ran long"},
        {hog, R"({"priority": 80, "virtual_machine": true})", "higher priority"},
        {hog, R"({"priority": 90})", "equals do not"},
        {hog, R"({"priority": 95})", "ranks below"},
        {hog, R"({})", "by its priority or in kernel code"},
        {poller, R"({"priority": 80, "boot_preemption": "none"})", "preempt=full"},
        {poller, R"({"priority": 80, "boot_preemption": "none", "preemption": "full"})", "was not preempted"},
        {poller, R"({"priority": 80, "preempt_rt": true})", "even PREEMPT_RT"},
        {poller, R"({"priority": 0})", "no real-time priority"},
        {owned("irq", "local timer", "timerfd_tmrproc N times, armed by a [1]"), "{}", "due together"},
        {owned("irq", "local timer", "tick_nohz_handler", 2), R"({"virtual_machine": true})", "Too few to blame"},
        {owned("irq", "local timer", ""), "{}", ""},
        {owned("irq", "function call IPI", "TLB shootdown, sent by a [1] on CPU 0"), "{}", "memory map"},
        {owned("irq", "function call IPI", ""), "{}", ""},
        {owned("irq", "eth1", ""), R"({"irq": {"shared_with": ["eth1"]}})", "another slot"},
        {owned("irq", "eth1", ""), R"({"irq": {"shared_with": ["eth10", 7]}})", "smp_affinity_list"},
        {owned("task", "irq/20-slow_nei", ""), R"({"irq": {"shared_with": ["slow_neighbour"]}})", "another slot"},
        {owned("softirq", "NET_RX", ""), "{}", "packets"},
        {owned("idle", "exit from idle state 3", ""), "{}", "--idle-limit"},
        {owned("idle", "exit from idle state 3", ""), R"({"idle_limit_ns": 0})", "firmware"},
        {owned("idle", "exit from idle state 1", ""), R"({"virtual_machine": true})", "hypervisor"},
        {owned("throttling", "real-time tasks were paused", ""), "{}", "their share"},
        {owned("unseen", "firmware or hypervisor", "hypervisor: steal time rose by Nms"), "{}", "hypervisor took"},
        {owned("unseen", "firmware or hypervisor", "the SMI count did not move"), "{}", "saw nothing run"},
        {owned("unseen", "firmware or hypervisor", "whose usual time was not yet known"), "{}", ""},
        {owned("task", "", ""), "{}", ""},
        {owned("untraced", "no trace", ""), R"({"tracing": true})", ""},
        {owned("newer", "kind", ""), "{}", ""},
    };
    for (const auto& [culprit, conditions, expected] : cases) {
        const std::string advice = advice_for(culprit, Result{.conditions = parse_json(conditions)});
        EXPECT_TRUE(expected.empty() ? advice.empty() : advice.find(expected) != std::string::npos)
            << culprit.name << conditions << advice;
    }
}

TEST(Qualification, APhaseWithAShortfallCanFailAndCannotPass) {
    const auto judged = [](const std::optional<Result>& loaded, const char* shortfall) {
        const Phase idle{.name = "idle", .result = Result{.series = {series_of({100})}}};
        return judge_phases({idle, {"cpu", "load", loaded, shortfall}}, parse_limits("max=1us", LimitOn::kFigure));
    };
    const Result prompt{.series = {series_of({1000})}};
    EXPECT_EQ(judged(prompt, "").gate.outcome(), GateOutcome::kPass);
    EXPECT_EQ(judged(prompt, "it died").gate.outcome(), GateOutcome::kUnproven);
    EXPECT_EQ(judged(Result{}, "").gate.outcome(), GateOutcome::kUnproven);
    EXPECT_TRUE(explain_verdict(judged(std::nullopt, "it is missing")).ends_with("For cpu: it is missing."));
    const Qualification failed = judged(Result{.series = {series_of({2000})}}, "it died");
    EXPECT_EQ(explain_verdict(failed), "max is 2us in the cpu phase, and the limit is 1us.");
    EXPECT_EQ(failed.outcome_of(failed.phases[0]), GateOutcome::kPass);
}

TEST(Advice, ATasksSpikesCountTogetherAgainstItsBeingABystander) {
    Result run{.conditions = parse_json(R"({"priority": 80, "virtual_machine": true, "preemption": "none"})")};
    Culprit web{.kind = "task", .name = "web", .spikes = 2, .priority = 0, .call = "poll()"};
    run.spikes.culprits = {web};
    EXPECT_TRUE(advice_for(web, run).starts_with("Too few"));
    web.call = "read()";
    run.spikes.culprits.push_back(web);
    EXPECT_TRUE(advice_for(web, run).starts_with("It ranks below"));
}

TEST(Qualification, ASuspendedPhaseCannotFail) {
    const Phase idle{"idle", "", Result{.series = {series_of({2000})}}, "it was suspended", true};
    const Qualification judged = judge_phases({idle}, parse_limits("max=1us", LimitOn::kFigure));
    EXPECT_EQ(judged.gate.outcome(), GateOutcome::kUnproven);
    EXPECT_EQ(explain_verdict(judged), "max=1us was shown neither to hold nor to fail. For idle: it was suspended.");
}

TEST(Qualification, APassSaysWhatItRestsOn) {
    const auto says = [](const char* conditions, const char* level, const char* words) {
        const Result run{.conditions = parse_json(conditions), .series = {series_of({100})}};
        Qualification judged = judge_phases({{"idle", "", run}}, parse_limits("max=1us", LimitOn::kFigure));
        judged.findings = Value::Array{Value::Object{{"topic", "idle states"}, {"level", level}}};
        return format_qualification(judged).find(words) != std::string::npos;
    };
    EXPECT_TRUE(says(R"({"idle_limit_ns": 0})", "warning", "cpu_dma_latency"));
    EXPECT_FALSE(says(R"({"idle_limit_ns": 0})", "ok", "cpu_dma_latency"));
    EXPECT_FALSE(says("{}", "warning", "cpu_dma_latency"));
    EXPECT_TRUE(says(R"({"policy": "other"})", "ok", "Leave out --priority 0"));
}

TEST(Qualification, EverySampleThatBreaksALimitIsASpike) {
    EXPECT_EQ(spike_threshold_for(parse_limits("max=200us,missed=0", LimitOn::kFigure)), 100'000);
    EXPECT_EQ(spike_threshold_for(parse_limits("max=200us,p99=30us", LimitOn::kFigure)), 30'000);
    EXPECT_EQ(spike_threshold_for(parse_limits("max=1s", LimitOn::kFigure)), 500'000);
}

}  // namespace
}  // namespace bc635::samples
