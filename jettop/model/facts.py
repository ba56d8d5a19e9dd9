"""Facts: the named texts that travel with a sample, as readings are its named numbers.

They change rarely, so a source passes the same mapping from sample to sample until one does.
Their values come from logs, boards and workloads: show them only through `units.printable`.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated

import msgspec

Facts = Mapping[str, str]
_Mib = Annotated[int, msgspec.Meta(ge=0, le=2**40)]

MODEL = "board.model"
COMPATIBLE = "board.compatible"  # the device tree's entries, joined by spaces
PART = "board.part"  # such as p3767-0005, where the board states it apart from `compatible`
SOC = "board.soc"  # such as tegra234
L4T = "board.l4t"  # such as 36.4.3
JETPACK = "board.jetpack"  # such as 6.2, or 6.x for an update that we do not list
KERNEL = "board.kernel"
HOSTNAME = "board.hostname"
BOOTED = "board.booted"  # in seconds since 1970: uptime is a sample's timestamp less this
BOOT_ID = "boot.id"  # the kernel draws a new one at each boot
RESET_REASON = "boot.reset_reason"  # what ended the boot before, in the kernel's words, such as MAINSWRST
DEVICE = "board.device"  # a device id, where the source knows it outright
POWER_MODE = "power.mode"
POWER_MODES = "power.modes"  # "0:MAXN 2:MODE_30W"
CLOCKS_LOCKED = "clocks.locked"  # "yes" or "no": the state that jetson_clocks sets
GPU_GOVERNOR = "gpu.governor"
GPU_RAIL_GATING = "gpu.rail_gating"  # "allowed" or "disabled"
FAN_PROFILE = "fan.profile"  # the configured default; the live one needs root

# The programs that hold the most, as `users_text` writes them. Present only while the board is recorded.
RAM_USERS = "memory.ram_users"
GPU_USERS = "memory.gpu_users"

BUSIEST_PROCESS = "process.busiest"  # the program that fills a core; present only while the GPU waits

# These describe the leading workloads, which share an engine and a precision.
WORKLOAD_NAME = "workload.name"
WORKLOAD_OWNER = "workload.owner"
WORKLOAD_PRECISION = "workload.precision"
WORKLOAD_ENGINE = "workload.engine"  # absent for the GPU
WORKLOAD_UNIT = "workload.unit"  # absent for plain items
WORKLOAD_OF_IMAGES = "workload.of_images"  # present where the items are known to be images
WORKLOAD_SPARSE = "workload.sparse"
WORKLOAD_PHASE = "workload.phase"
WORKLOAD_PHASE_START = "workload.phase_start"  # a PhaseStart, where the workload timed it
OF_THE_PHASE = (WORKLOAD_PHASE, WORKLOAD_PHASE_START)
WORKLOAD_UNCOUNTED = "workload.uncounted"  # what their operations leave out, which makes those a lower bound
WORKLOAD_MISSED = "workload.missed"  # why requests may be missing, which makes every count a lower bound
WORKLOAD_WEIGHT_BITS = "workload.weight_bits"
WORKLOAD_OTHERS = "workload.others"  # those in another precision or on another engine

SERVER_NOTE = "server.note"  # why a language model's server gives no counts or no FLOPS, with the remedy

FORMAT = "source.format"  # "tegrastats" for its logs and streams
BEFORE_L4T = "source.before_l4t"  # such as 28.2: the first release that no longer writes this dialect
SIMULATED = "source.simulated"  # the demo scenario's name
UTC_OFFSET_S = "time.utc_offset_s"  # absent where stamps are local time in an unknown zone
ASSUMED_PERIOD_S = "time.assumed_period_s"  # present where nothing gave the period
UNSTAMPED = "time.unstamped"  # present where lines have no time of their own

NEEDS_ROOT = "root"
NEEDS_DEBUGFS = "debugfs"  # jettop is root already, but /sys/kernel/debug is not mounted, as in a container


def names_the_workload(name: str) -> bool:
    """Whether a fact says whose work a sample holds. A phase marks time, whoever does the work."""
    return name.startswith("workload.") and name not in OF_THE_PHASE


class PhaseStart(msgspec.Struct, frozen=True):
    """Where a phase began, seen from the first sample that has it."""

    age_s: Annotated[float, msgspec.Meta(ge=0, le=1e11)]
    share: Annotated[float, msgspec.Meta(ge=0, le=1)]  # of that sample's work, done in the new phase
    pause_s: Annotated[float, msgspec.Meta(ge=0, le=1e11)] = 0.0  # since the phase before it ended
    unseen: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0  # phases that no sample fell in

    def text(self) -> str:
        return msgspec.json.encode(self).decode()


def phase_start_in(facts: Facts) -> PhaseStart | None:
    try:
        return msgspec.json.decode(facts.get(WORKLOAD_PHASE_START, ""), type=PhaseStart)
    except msgspec.MsgspecError:
        return None


def workload_in(precision: str) -> str:
    """Names the GPU workloads that run in a precision beside the leading ones."""
    return f"workload.name.{precision}"


def workload_label(name: str, engine: str, precision: str | None) -> str:
    """`detector (int8, dla)`, as WORKLOAD_OTHERS lists it."""
    details = ", ".join(filter(None, [precision, "" if engine == "gpu" else engine]))
    return f"{name} ({details})" if details else name


def users_text(mib_by_name: Mapping[str, int]) -> str:
    return msgspec.json.encode(mib_by_name).decode()


def users_in(facts: Facts, name: str) -> dict[str, int]:
    """The MiB that each program holds."""
    try:
        return msgspec.json.decode(facts.get(name, "{}"), type=dict[str, _Mib])
    except msgspec.MsgspecError:
        return {}


def time_note(subject: str) -> str:
    """Names a sentence, without its full stop, on a choice that was made in timing a log."""
    return f"time.note.{subject}"


def mode_names(listed: str) -> list[str]:
    """The names in a `POWER_MODES` fact."""
    return [entry.partition(":")[2] for entry in listed.split()]


def time_notes(changes: Iterable[tuple[int, Facts]]) -> list[str]:
    """Those sentences, from a timeline's `fact_changes`."""
    prefix = time_note("")
    distinct = {id(facts): facts for _, facts in changes}.values()
    return [
        *dict.fromkeys(text for facts in distinct for name, text in facts.items() if name.startswith(prefix))
    ]


def cpu_governor(core: int) -> str:
    return f"cpu.{core}.governor"


def throttle_point(zone: str) -> str:
    """Names the temperature in °C at which the board itself says that `zone` throttles."""
    return f"throttle_c.{zone}"


def why_missing(name: str) -> str:
    """Names the reason that a metric (`emc.load_pct`) or a group has no reading: a NEEDS_… above.

    The groups are `rail`, `engine` (their loads; on and off need no root) and `gpu_processes`.
    """
    return f"missing.{name}"
