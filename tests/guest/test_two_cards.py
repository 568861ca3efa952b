"""One daemon on two cards."""
import time

from rig import Card, Machine, wait_for

MASK = 0x18
TWO_CARDS = Machine("stock", Card("v1", disintx=False), hot_plug=True, second_card=Card("v2", disintx=False), cpus=2)


def cut_line(card):
    """The card's tallies once it has fallen silent, from before the driver notices that and writes MASK again."""
    card.behave(interrupts_stopped=True)
    seen = [card.tallies()]

    def noticed():
        time.sleep(0.02)
        seen.append(card.tallies())
        return seen[-1].register_writes[MASK] > seen[0].register_writes[MASK]
    wait_for(noticed, "the driver to write MASK", 60)
    return seen[len(seen) // 2 - 1]


def await_alarms(card, number):
    target = card.tallies().acknowledgements["heartbeat"] + number
    wait_for(lambda: card.tallies().acknowledgements["heartbeat"] >= target, f"{number} alarms", 120)


def test_each_count_is_its_cards_own_tally_and_unplugging_one_leaves_the_other_whole(boot):
    """The start-up check acknowledges alarms too, so each line is cut until that is over, and again at the end."""
    guest = boot(TWO_CARDS)
    guest.bind("uio_bc635")
    cards = {"leaves": guest.card, "stays": guest.second_card}
    guest.write("/tmp/two.toml", f"""source = "uio"
        alarm = "heartbeat"
        measurement = [{{name = "leaves", device = "{guest.address}", period = "10ms"}},
                       {{name = "stays", device = "{guest.second_address}", period = "8ms"}}]""")

    def each(key):
        return [one.get(key) for one in guest.json("status")["measurements"]]

    def checked_against_tally(name):
        tally = cut_line(cards[name]) - before[name]
        result = guest.json("show", f"live:{name}")
        irq, user = result["series"]
        assert tally.register_writes[MASK] == 0, "something besides the handler has acknowledged"
        # The first alarm after a silence may have waited it out, so it counts as missed.
        assert irq["count"] == tally.acknowledgements["heartbeat"] - 1 >= 100
        assert (irq["spurious"], irq["overruns"], irq["early"]) == (0, 0, 0)
        assert user["count"] + user["missed"] == irq["count"] + irq["missed"]
        assert result["conditions"]["irq"]["affinity"] == result["conditions"]["cpus"]
        return result["conditions"]["cpus"]

    for card in cards.values():
        card.behave(interrupts_stopped=True)
    guest.daemon("--config", "/tmp/two.toml")
    wait_for(lambda: each("state") == ["card_silent"] * 2, "both cards to be silent", 60)
    before = {}
    for name, card in cards.items():
        cut_line(card)
        time.sleep(0.05)
        before[name] = card.tallies()
        card.behave(interrupts_stopped=False)
    await_alarms(cards["stays"], 150)
    await_alarms(cards["leaves"], 20)
    cpu = checked_against_tally("leaves")

    cards["leaves"].behave(interrupts_stopped=False)
    await_alarms(cards["leaves"], 10)
    faults = each("card")[1]["faults"]
    guest.unplug()
    wait_for(lambda: each("state") == ["card_gone", "measuring"], "one card to be gone", 60)
    await_alarms(cards["stays"], 50)
    assert each("card")[1]["faults"] == faults
    assert checked_against_tally("stays") != cpu
    assert guest.json("list") == []
