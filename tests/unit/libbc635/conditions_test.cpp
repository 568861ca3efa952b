#include "libbc635/result/conditions.hpp"

#include <gtest/gtest.h>

#include "libbc635/result/condition_table.hpp"

namespace bc635::conditions {
namespace {

Result under(std::string_view json, std::string source = "host") {
    return {.source = std::move(source), .conditions = parse_json(json)};
}

std::string names(const std::vector<ConditionDifference>& differences) {
    std::string text;
    for (const ConditionDifference& difference : differences) {
        text += difference.name + " ";
    }
    return text;
}

TEST(Conditions, AHandleReadsOnlyItsOwnType) {
    const Value known = parse_json(R"({"slot": "0000:03:01.0", "irq": {"number": 20}})");
    EXPECT_EQ(condition::kSlot(known), "0000:03:01.0");
    EXPECT_EQ(condition::kIrqNumber(known), 20);
    for (const char* json : {R"({"slot": 3, "irq": {"number": "20"}})", R"({"slot": null, "irq": null})", "{}"}) {
        EXPECT_FALSE(condition::kSlot(parse_json(json)) || condition::kIrqNumber(parse_json(json))) << json;
    }
}

TEST(Conditions, CountersAddUpAndAnUnknownOneStaysNull) {
    Result run;
    run.merge(under(R"({"steal_ns": 10, "smi_count": null, "irq": {"other_interrupts": 1}})"));
    run.merge(under(R"({"steal_ns": null, "smi_count": null, "irq": {"other_interrupts": 2}})"));
    run.merge(under(R"({"steal_ns": 30, "smi_count": null})"));
    EXPECT_EQ(run.conditions, parse_json(R"({"steal_ns": 40, "smi_count": null, "irq": {"other_interrupts": 3}})"));
}

TEST(Conditions, ATotalIsReportedOnceEvenIfItIsUnknownForAWhile) {
    Value reported;
    Value shares;
    for (const Value& total : {Value(5), Value(5), Value(), Value(12)}) {
        Value conditions = Value::Object{{"smi_count", total}};
        take_counter_shares(conditions, reported);
        shares.push(conditions["smi_count"]);
    }
    EXPECT_EQ(shares, parse_json("[5, 0, null, 7]"));
}

TEST(Conditions, EachTuningAndTheHostEndARunButNotOneThatLacksTheKey) {
    const Value before = parse_json(R"({"host": "a", "virtual_machine": false, "kernel_parameters": "",
        "preemption": "none", "boot_preemption": "none", "isolated_cpus": "", "nohz_full_cpus": "",
        "sched_rt_runtime_us": 950000, "sched_rt_period_us": 1000000, "fair_server_runtime_ns": 50000000})");
    const Value after = parse_json(R"({"host": "b", "virtual_machine": true, "kernel_parameters": "nosmt",
        "preemption": "full", "boot_preemption": "full", "isolated_cpus": "3", "nohz_full_cpus": "3",
        "sched_rt_runtime_us": -1, "sched_rt_period_us": 2000000, "fair_server_runtime_ns": 0})");
    for (const auto& [key, value] : after.members()) {
        const Value tuned = Value(before).set(key, value);
        EXPECT_EQ(names(differing_identity(before, tuned)), key + " ");
        EXPECT_EQ(names(differing_conditions({.conditions = before}, {.conditions = tuned})), key + " ");
    }
    EXPECT_EQ(names(differing_identity(Value::Object{}, after)), "");
    EXPECT_EQ(names(differing_conditions({}, {.conditions = after})), "");
}

TEST(Conditions, WhatOnlyRootCanReadNeitherEndsARunNorIsForgotten) {
    Result run = under(R"({"preemption": "full"})");
    const Result unprivileged = under(R"({"preemption": null})");
    EXPECT_EQ(names(differing_identity(run.conditions, unprivileged.conditions)), "");
    run.merge(unprivileged);
    EXPECT_EQ(names(differing_identity(run.conditions, parse_json(R"({"preemption": "none"})"))), "preemption ");
}

TEST(Conditions, DifferencesLeaveOutMereCountersAndWhatAnImportLacks) {
    const Result one = under(R"({"steal_ns": 1, "smi_count": 1, "irq": {"other_interrupts": 0}, "load": "make"})");
    const Result other = under(R"({"steal_ns": 2, "smi_count": 2, "irq": {"other_interrupts": 9}})", "uio");
    EXPECT_EQ(names(differing_conditions(one, other)), "irq.other_interrupts load source ");
    EXPECT_EQ(names(differing_conditions(one, under(R"({"load": "cc", "period_ns": 5})", "import"))), "load ");
}

}  // namespace
}  // namespace bc635::conditions
