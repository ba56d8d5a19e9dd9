"""Recording from the dashboard."""

import time
from pathlib import Path

from jettop.model.errors import JettopError
from jettop.model.sample import Sample
from jettop.runtime.live import with_overrides
from jettop.sources.pool import in_background
from jettop.sources.recording.recorder import Recorder
from jettop.ui.session_screen import SessionScreen


class Recording:
    """A new file in the current folder, which takes a session's samples until it is stopped."""

    def __init__(self, dashboard: SessionScreen) -> None:
        self.path = Path(time.strftime("jettop-%Y%m%d-%H%M%S.jettop"))
        self._recorder = Recorder(self.path)
        self._dashboard = dashboard
        self._exit_messages = dashboard.app.exit_messages
        self._failure = ""
        self.active = True
        dashboard.session.on_sample = self._write
        dashboard.session.source.is_recorded = True

    def stop(self) -> None:
        """Closing waits for the disk, and so is left to a thread."""
        self.active, self._dashboard.session.on_sample = False, None
        self._dashboard.session.source.is_recorded = False

        async def close() -> None:
            self._dashboard.say(await in_background(self.close))

        self._dashboard.run_worker(close())

    def close(self) -> str:
        """Close the file, and give a message about it, which is also printed on exit."""
        try:
            self._recorder.close()
        except JettopError as error:
            self._failure = self._failure or str(error)
        saved = (
            f"Saved {self.path}" if self.path.exists() else "Stopped before the first sample: nothing saved"
        )
        self._exit_messages.append(self._failure or saved)
        return self._failure or saved

    def _write(self, sample: Sample) -> None:
        try:
            self._recorder.write(with_overrides(sample, self._dashboard.session.analyst))
        except JettopError as error:
            self._failure = str(error)
            self.stop()
