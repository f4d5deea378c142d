"""Turns each sync into deltas and updates. It does no I/O and reads no clock: time is the request's `now`."""

from collections import Counter
from collections.abc import Mapping

from clawgs_store.emit.models import Models
from clawgs_store.emit.protocol import Delta, Metrics, Request, Result, Session
from clawgs_store.emit.tracking import TrackedSession
from clawgs_store.emit.updates import Sync, Updater
from clawgs_store.extract.types import Snapshot


class Engine:
    def __init__(self, stream_id: str) -> None:
        self.stream_id = stream_id
        self._tracked: dict[str, TrackedSession] = {}
        # These outlive the tracked sessions: a client drops a number that it has seen, even after the session was away.
        self._sequences: Counter[str] = Counter()

    def sync(self, request: Request, transcripts: Mapping[str, Snapshot], models: Models) -> Result:
        """Answer a request. `transcripts` holds the snapshot of each session that has one, by id."""
        sync = Sync(request.now, request.config, self.stream_id, self._sequences, models)

        deltas = self._forget_missing(request.sessions)
        neighbours = Counter((session.agent, session.cwd) for session in request.sessions)
        updaters = []
        for session in request.sessions:
            ambiguous = bool(session.agent) and neighbours[session.agent, session.cwd] > 1
            deltas.append(self._observe(session, request.now, ambiguous))
            updaters.append(Updater(sync, self._tracked[session.session_id], transcripts.get(session.session_id)))
            updaters[-1].begin()
        models.wait()
        for updater in updaters:
            updater.finish()
        error = models.end_sync(sync.llm_calls, sync.errors)
        return Result(
            id=request.id,
            stream_instance_id=self.stream_id,
            session_deltas=deltas,
            updates=[update for updater in updaters for update in updater.updates],
            metrics=Metrics(
                sessions_seen=len(request.sessions),
                llm_calls=sync.llm_calls,
                suppressed=sync.suppressed,
                last_backend_error=error if request.config.enabled else None,
            ),
        )

    def _forget_missing(self, sessions: list[Session]) -> list[Delta]:
        missing = sorted(self._tracked.keys() - {session.session_id for session in sessions})
        for session_id in missing:
            self._tracked.pop(session_id).cancel_call()
        return [Delta(session_id=session_id, kind="removed") for session_id in missing]

    def _observe(self, session: Session, now: int, ambiguous: bool) -> Delta:
        delta = Delta(
            session_id=session.session_id,
            kind="started",
            state=session.state,
            tool=session.tool,
            cwd=session.cwd,
            transcript_ambiguous=ambiguous,
        )
        if tracked := self._tracked.get(session.session_id):
            delta.changed_fields = tracked.observe(session)
            delta.kind = "changed" if delta.changed_fields else "unchanged"
        else:
            self._tracked[session.session_id] = TrackedSession.from_client(session, now)
        if session.gone:
            delta.kind = "exited"
        return delta
