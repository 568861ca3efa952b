from rig import Card, Machine


def findings(guest, status):
    return {finding["topic"]: finding for finding in guest.json("doctor", status=status)["findings"]}


def test_its_fix_makes_an_old_card_usable_and_it_names_the_sharer(boot):
    guest = boot(Machine(card=Card(disintx=False)))
    neighbour = guest.start_neighbour(shared=True)
    unbound = findings(guest, 1)["source uio"]
    assert unbound["level"] == "problem"

    guest.run(unbound["fix"])
    found = findings(guest, 0)
    assert found["source uio"]["level"] == "ok"
    assert "simulated" in found["card"]["text"]
    assert f"shared with {neighbour}" in found["irq"]["text"] and "carries 0 " not in found["irq"]["text"]
    assert found["iommu group"]["text"].endswith("alone")

    guest.bind("vfio-pci")
    doubtful = findings(guest, 0)["source vfio"]
    assert doubtful["level"] == "warning" and "DisINTx" in doubtful["text"]

    guest.stop_neighbour()
    assert findings(guest, 0)["source vfio"]["level"] == "ok"
    assert "not shared" in findings(guest, 0)["irq"]["text"]
