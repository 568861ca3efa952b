"""What root gives the service's user, what it takes back, and what others are kept from."""
from rig import wait_for
from service import AS_NOBODY, HEARTBEAT, INSTANCES, start_chronyd

PERF_LOANS = "/run/bc635d.perf"


def test_the_irq_is_steered_although_the_daemon_opens_a_returned_card_before_it_is_lent(service):
    guest = service.guest
    service.start(HEARTBEAT)
    with service.replugged_ahead_of_udev():
        affinity = f"/proc/irq/{guest.irq}/smp_affinity_list"
        guest.run("chmod a+rw /dev/uio0")
        wait_for(lambda: not service.warns("lost"), "the card to be taken up", 60)
        assert guest.read(affinity) == "0-1\n"
    wait_for(lambda: guest.read(affinity) == "1\n", "the IRQ to be steered", 30)
    wait_for(lambda: not service.warns("alone"), "the warning to go", 30)


def test_the_affinity_is_lent_although_another_process_holds_the_returned_card_for_a_moment(service):
    guest = service.guest
    service.start(HEARTBEAT)
    with service.replugged_ahead_of_udev():
        log = guest.run(f"""exec 9<{guest.sysfs}/resource2 && flock 9 && : >/tmp/lending.log
            bc635d --config /etc/bc635/bc635d.toml --lend-to bc635 --log-level debug 9<&- >>/tmp/lending.log 2>&1 &
            until grep -q -e 'in use by' -e /dev/uio0 /tmp/lending.log; do sleep 0.05; done
            exec 9<&-; wait; cat /tmp/lending.log""").stdout
        assert "in use by" in log and f"gave the service /proc/irq/{guest.irq}/smp_affinity_list" in log


def test_loans_follow_a_reload_and_modes_are_put_back(service):
    guest = service.guest
    latency = "/dev/cpu_dma_latency"
    more = f'{HEARTBEAT}idle_limit = "0us"\nspike = "1s"\n'
    service.start(HEARTBEAT)
    before = service.access(latency, INSTANCES)

    service.reload(more + 'capture = [{interface = "absent0"}]\n', status=1)
    assert (service.access(latency, INSTANCES), guest.run(f"ls {INSTANCES}").stdout) == (before, "")
    assert service.access("/dev/uio0") == ["bc635:root 600"]

    service.reload(more)
    conditions = guest.json("histogram")["conditions"]
    assert (conditions["tracing"], conditions["idle_limit_ns"]) == (True, 0)
    # As their owner may.
    guest.run(f"chmod 666 {latency} /dev/uio0 && chgrp bc635 {latency}")
    service.reload('source = "host"\nperiod = "50ms"\n')
    assert (service.access(latency, INSTANCES), guest.run(f"ls {INSTANCES}").stdout) == (before, "")
    assert service.access("/dev/uio0", f"/proc/irq/{guest.irq}/smp_affinity_list") == ["root:root 600", "root:root 644"]

    def stages():
        return [series["stage"] for series in guest.json("histogram")["series"] if series["count"]]

    host = 'source = "host"\nperiod = "50ms"\ncpus = [1]\n'
    assert "not have" in guest.run("/usr/bin/setpriv --reuid bc635 bc635ctl measure --source host --stages "
                                   "--duration 1ms >/dev/null").stderr
    service.reload(host + "stages = true\nstrict = true\n")
    wait_for(lambda: stages() == ["irq", "thread", "user"], "the stages", 30)
    assert guest.run(f"ls {PERF_LOANS}").stdout.split() == ["socket", "switches", "wakeups"]
    service.reload(host + 'spike = "1s"\n')
    assert guest.run(f"ls {PERF_LOANS}").stdout.split() == ["guard-1", "socket", "symbols"]
    assert service.access(f"{PERF_LOANS}/socket")[0].endswith(" 600")


def test_an_outsider_cannot_keep_the_service_from_the_card(service):
    guest = service.guest
    # It locks all that it can open of the card's.
    holder = guest.start(f"""exec {AS_NOBODY} --clear-groups sh -c 'n=10
        for file in {guest.sysfs} {guest.sysfs}/config {guest.sysfs}/resource* /dev/uio0; do
            [ -r $file ] && n=$((n + 1)) && eval "exec $n<$file" && flock -n $n
        done
        touch /tmp/locked; exec sleep 600'""")
    wait_for(lambda: guest.exists("/tmp/locked"), "the locks", 30)
    guest.run(f"flock -n {guest.sysfs} true", status=1)
    service.start(HEARTBEAT)
    service.await_samples(3)
    pid = service.status()["pid"]
    assert guest.json("cards")[0]["owner"] == {"pid": pid, "program": "bc635d"}
    assert f"in use by bc635d (pid {pid})" in guest.ctl("bind", "none", status=3).stderr
    holder.kill()


def test_captures_old_and_new_are_only_for_their_own_group(service):
    guest = service.guest
    folder = "/var/lib/bc635/captures"
    guest.run(f"""set -e; modprobe dummy; ip link set dummy0 up; umask 027
        mkdir -p {folder}; echo old >{folder}/kept.pcapng; chown -R bc635:bc635 /var/lib/bc635""")
    service.start(HEARTBEAT)
    assert service.access(folder, f"{folder}/kept.pcapng") == ["bc635:bc635-capture 750", "bc635:bc635-capture 640"]
    service.reload(f'{HEARTBEAT}capture = [{{interface = "dummy0", buffer = "4M"}}]\n')
    wait_for(lambda: "dummy0-" in guest.run(f"ls {folder}").stdout, "a file", 60)
    new = guest.run(f"ls {folder}/dummy0-*").stdout.strip()
    assert service.access(new) == ["bc635:bc635-capture 640"]
    guest.run(f"{AS_NOBODY} --groups bc635 cat {new}", status=1)
    guest.run(f"{AS_NOBODY} --groups bc635,bc635-capture cat {new} >/dev/null")


def test_a_link_in_place_of_chronys_socket_is_not_followed(service):
    guest = service.guest
    chronyd = start_chronyd(guest, "/run/chrony/real.sock")
    wait_for(lambda: guest.exists("/run/chrony/chronyd.sock"), "chronyd's other socket", 60)
    guest.run("cd /run/chrony && : >plain && ln -s real.sock soft && ln -s . folder && ln chronyd.sock hard")
    targets = [f"/run/chrony/{name}" for name in ("real.sock", "plain", "chronyd.sock")]
    before = service.access(*targets)
    for name in ("soft", "folder/real.sock", "hard", "plain"):
        log = guest.run(f"bc635d --source host --chrony-sock /run/chrony/{name} --lend-to bc635").stderr
        assert "is not given" in log and service.access(*targets) == before
    guest.run("bc635d --source host --chrony-sock /var/run/chrony/real.sock --lend-to bc635")
    assert service.access(targets[0])[0].startswith("bc635:")
    guest.run("bc635d --take-back")
    assert service.access(*targets) == before
    chronyd.stop()
    guest.run("rm -r /run/chrony")
