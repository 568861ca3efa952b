/*
 * Preloaded into QEMU. Its proxy device hands the card's interrupt to KVM without asking whether KVM is in use, and
 * QEMU 10 then follows a null pointer. With this blank state in its place, the request goes to descriptor 0, which is
 * /dev/null, and fails as it always has without KVM. The card's interrupt takes another way: see card/wire.hpp.
 */
extern void* kvm_state __attribute__((weak));

__attribute__((constructor)) static void give_qemu_a_blank_kvm_state(void) {
    static long blank[1 << 16];

    if (&kvm_state) {
        kvm_state = blank;
    }
}
