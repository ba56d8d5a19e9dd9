"""When one server is asked, and where in time its work lies."""

import threading
import time
from math import inf

from msgspec.structs import replace

from jettop.model.work import Rates, Work, Workload
from jettop.workloads.servers.place import Place
from jettop.workloads.servers.server import Progress

_SHORTEST_PERIOD_S = 0.15
_LATE_S = 3.0  # a rate is no longer shown when the next reply takes this much longer than the last
_LOST = "the server stopped answering before its last work could be read"
_MARK_S = 0.001  # of the record that says so: one of no length would lie in no range of time
_MOST_TOKENS_PER_S = 1e7  # no board comes near it, so the counters are wrong


class Watch:
    """Asks a server from a thread of its own, since a reply can take seconds.

    `started` is a monotonic time shortly before the server started, if that was while we watched.
    """

    def __init__(self, place: Place, started: float | None) -> None:
        self.place = place
        self._news = threading.Condition()
        self._is_due = True
        self._is_unsettled = self._is_final = self._is_closed = False
        self._asked_at = time.monotonic()
        self._idle_at = self._woke_at = -inf  # the last idle sample, and the last before the GPU was busy
        self._since = started or self._asked_at  # the work up to this time has been passed on
        self._records: list[Work] = []
        self._live: Work | None = None  # stands for the server in the samples that have no news of it
        self._workload: Workload | None = None  # once the server has been seen to work
        self._was_working = False
        self._may_have_more = False  # work that its last reading did not have
        self._took_s = 0.0  # the last reading
        self.readings = 0
        self.note = ""
        threading.Thread(target=self._keep_asking, name="jettop server", daemon=True).start()

    def take(self, busy: bool) -> list[Work]:
        """The work that has become known. It asks for more if the GPU is busy, or has just stopped being."""
        with self._news:
            now, records, self._records = time.monotonic(), self._records, []
            if self._is_due and self._live and now - self._asked_at > _LATE_S + self._took_s:
                self._live = self._live._replace(smoothed=Rates())
            elif not (busy or self._is_due or self._is_unsettled):
                self._live = None
            self._is_unsettled |= busy
            self._may_have_more |= busy
            if self._is_unsettled and not self._is_due and now - self._asked_at >= _SHORTEST_PERIOD_S:
                self._is_unsettled, self._woke_at = busy, self._idle_at
                self._ask()
            if not (busy or self._is_unsettled):
                self._idle_at = now
            if not records:
                return [self._live] if self._live else []
            return [*(work._replace(smoothed=Rates()) for work in records[:-1]), records[-1]]

    def wait(self, deadline: float) -> bool:
        """For the reply that is due. False if it has not come by that monotonic time."""
        with self._news:
            return self._news.wait_for(lambda: not self._is_due, deadline - time.monotonic())

    def finish(self, deadline: float) -> None:
        """Asks once more, whatever the GPU does."""
        with self._news:
            if self.wait(deadline):
                self._woke_at, self._may_have_more = -inf, True
                self._ask()
            self._is_final = True
            if not self.wait(deadline):
                self._lose_track()

    def close(self) -> list[Work]:
        """Returns the work that has not been taken."""
        with self._news:
            self._is_closed = True
            self._news.notify_all()
            if not self._is_final:
                self._lose_track()
            return self._records

    def _ask(self) -> None:
        self._is_due, self._asked_at = True, time.monotonic()
        self._news.notify_all()

    def _keep_asking(self) -> None:
        while self._is_asked():
            work, note, has_ended = self.place.read(final=self._is_final)
            with self._news:
                now = time.monotonic()
                if has_ended or (self._is_final and not work):
                    self._lose_track()
                if work:
                    self._add(*work, now)
                elif has_ended:
                    self._since = now
                elif self._live:  # its counters bring back what a failed reading missed
                    self._live = self._live._replace(smoothed=Rates())
                self._took_s = now - self._asked_at
                self.note, self._is_due, self.readings = note, False, self.readings + 1
                self._news.notify_all()

    def _is_asked(self) -> bool:
        with self._news:
            self._news.wait_for(lambda: self._is_due or self._is_closed)
            return not self._is_closed

    def _add(self, workload: Workload, progress: Progress, now: float) -> None:
        was_working = self._was_working
        self._was_working = self._may_have_more = progress.working
        earliest = self._since
        start_s = earliest if was_working else max(earliest, self._woke_at)
        work = Work(workload, start_s, now, *progress.amounts)
        if progress.working or any(work.amounts):
            self._workload = workload
        if not any(work.amounts):
            # A prompt is counted when it ends, so its time is held back until then.
            self._since = start_s if progress.working else now
            self._live = Work(workload, start_s, start_s, 0.0, smoothed=Rates()) if progress.working else None
            return
        rates = work.rates_over(max(now - start_s, progress.prompt_s, _SHORTEST_PERIOD_S))
        if progress.generation_s is not None:  # a request that began or ended between two looks
            busy_s = progress.prompt_s + progress.generation_s
            if not was_working:
                work = work._replace(start_s=max(earliest, now - busy_s))
            elif not progress.working:
                work = work._replace(end_s=min(now, start_s + busy_s))
        self._since = now
        if (rates.items_per_s or 0) < _MOST_TOKENS_PER_S:
            self._records.append(work._replace(smoothed=rates))
            self._live = Work(workload, work.end_s, work.end_s, 0.0, smoothed=rates)

    def _lose_track(self) -> None:
        """No reading of this server will follow, so what it did since the last is lost."""
        if self._workload and self._may_have_more:
            lost = replace(self._workload, missed=_LOST)
            self._records.append(Work(lost, self._since - _MARK_S, self._since, 0.0, smoothed=Rates()))
        self._workload, self._live, self._was_working = None, None, False
