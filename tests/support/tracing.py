"""Reaches tracefs without mounting it for the whole machine."""
import subprocess


def mounting(kind: str) -> list[str]:
    """A prefix that runs a program with this on /sys/kernel/tracing, in a mount namespace of its own."""
    return ["unshare", "--mount", "sh", "-c", f'mount -t {kind} none /sys/kernel/tracing && exec "$@"', "sh"]


def in_tracefs(command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*mounting("tracefs"), "sh", "-c", f"cd /sys/kernel/tracing && {command}"],
                          capture_output=True, text=True)
