"""The Grafana dashboard's queries, on a Prometheus that scrapes two measurements. Grafana itself is not run."""
import json
import math
import re
import socket

import pytest
from metrics import address_of, running_prometheus
from programs import CPUS, ROOT, wait_for

DASHBOARD = json.loads((ROOT / "conf/bc635-dashboard.json").read_text())
CONFIG = f"""
period = "10ms"
cpus = [{CPUS[-1]}]
limits = ["max=50ms"]
metrics = "127.0.0.1:0"
chrony_sock = "card.sock"
allow_simulated_time = true
[[measurement]]
name = "slow"
source = "sim"
sim_offset = "250ms"
sim_neighbour = "100ms"
[[measurement]]
name = "quiet"
source = "host"
"""
# What the first line of a panel must come to show. A rate may be 0 at first.
LEAST = {"Worst latency": 0.1, "Latency percentiles": 0.02, "Missed alarms": 1e-9, "Open incidents": 1,
         "Incidents since the daemon started": 1}


def filled(query, measurement=".*"):
    return query.replace("$instance", ".*").replace("$measurement", measurement).replace("$__rate_interval", "1m")


@pytest.mark.optimised
def test_every_query_has_data_and_follows_the_chosen_measurement(ctl, daemon):
    (ctl.folder / "two.toml").write_text(CONFIG)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as chrony:
        chrony.bind(str(ctl.folder / "card.sock"))
        address = address_of(daemon("--config", "two.toml"))
        with running_prometheus(ctl.folder, [address]) as query:
            targets = [(panel["title"], target) for panel in DASHBOARD["panels"] for target in panel["targets"]]
            shown = {}
            for title, target in targets:
                def rows_with_data():
                    # A quantile is NaN until a sample has come between two scrapes.
                    rows = [row for row in query(filled(target["expr"], "slow")) if row["value"][1] != "NaN"]
                    least = LEAST.get(title, -math.inf) if target["refId"] == "A" else -math.inf
                    return any(float(row["value"][1]) >= least for row in rows) and rows
                rows = wait_for(rows_with_data, f"data for {target['expr']}", timeout=60)
                shown[title, target["refId"]] = max(float(row["value"][1]) for row in rows)
                for row in rows:
                    assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(row["metric"]), title
                    assert row["metric"].get("measurement", "slow") == "slow", title

            def measurements(expression):
                return {row["metric"]["measurement"] for row in query(filled(expression))}
            choices = re.fullmatch(r"label_values\((.*), measurement\)", DASHBOARD["templating"]["list"][2]["query"])
            wait_for(lambda: measurements(choices[1]) == measurements(targets[0][1]["expr"]) == {"slow", "quiet"},
                     "both measurements")

    assert set(LEAST) <= {title for title, _ in shown} and shown["Open incidents", "A"] == 1
    for line in "AB":
        assert shown["The card's offset from the host", line] == pytest.approx(0.25, abs=0.01)
