"""Which boot this is, what ended the one before, and how many processes it has killed for memory."""

import re

from jettop.model import facts as fact
from jettop.model.metrics import OOM_KILLS
from jettop.model.sample import Draft
from jettop.sources.board.files import Frame, Texts
from jettop.sources.board.readers.reader import Reader

BOOT_ID = "/proc/sys/kernel/random/boot_id"
VMSTAT = "/proc/vmstat"

_RESET_REASONS = (
    "/sys/devices/platform/*.pmc/reset_reason",  # L4T 35
    "/sys/devices/platform/bus@0/*.pmc/reset_reason",  # L4T 36 and later
    "/sys/kernel/pmc/tegra_reset_reason",  # L4T 32
)
_KILLS = re.compile(r"oom_kill (\d{1,15})")


class Boot(Reader):
    """The reader of the boot's identity, its reset reason and its out-of-memory kills."""

    DISCOVER = (*_RESET_REASONS, VMSTAT)
    CHECKS = (BOOT_ID,)

    def configure(self, discovered: Texts) -> None:
        found = {
            fact.BOOT_ID: discovered.text(BOOT_ID),
            fact.RESET_REASON: discovered.text(*discovered.matching(*_RESET_REASONS)),
        }
        self.facts = {name: text for name, text in found.items() if text}
        self.paths = [VMSTAT] if _KILLS.search(discovered.text(VMSTAT)) else []  # from Linux 4.13

    def read(self, frame: Frame, draft: Draft) -> None:
        if kills := _KILLS.search(frame.texts.text(VMSTAT)):
            draft.readings[OOM_KILLS] = float(kills[1])
