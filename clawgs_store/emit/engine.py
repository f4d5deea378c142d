"""Turns each sync into deltas and updates. It does no I/O and reads no clock: time is the request's `now`."""

from collections import Counter
from collections.abc import Mapping

from clawgs_store.emit.memory import Memory
from clawgs_store.emit.models import Models
from clawgs_store.emit.turn import Sync, Turn
from clawgs_store.emit.wire import Delta, Metrics, Request, Result, Session
from clawgs_store.extract.types import Snapshot


class Engine:
    def __init__(self, stream_id: str) -> None:
        self.stream_id = stream_id
        self._memories: dict[str, Memory] = {}
        # These outlive the memories: a client drops a number that it has seen, even after the session was away.
        self._sequences: Counter[str] = Counter()

    def sync(self, request: Request, transcripts: Mapping[str, Snapshot], models: Models) -> Result:
        """`transcripts` holds the snapshot of each session that has one, by id."""
        sync = Sync(request.now, request.config, self.stream_id, self._sequences, models)

        deltas = self._forget_missing(request.sessions)
        neighbours = Counter((session.family, session.cwd) for session in request.sessions)
        turns = []
        for session in request.sessions:
            family = session.family
            deltas.append(self._observe(session, request.now, bool(family) and neighbours[family, session.cwd] > 1))
            turns.append(Turn(sync, self._memories[session.session_id], transcripts.get(session.session_id)))
            turns[-1].begin()
        models.wait()
        for turn in turns:
            turn.finish()
        error = models.end_sync(sync.llm_calls, sync.errors)
        return Result(
            id=request.id,
            stream_instance_id=self.stream_id,
            session_deltas=deltas,
            updates=[update for turn in turns for update in turn.updates],
            metrics=Metrics(
                sessions_seen=len(request.sessions),
                llm_calls=sync.llm_calls,
                suppressed=sync.suppressed,
                last_backend_error=error if request.config.enabled else None,
            ),
        )

    def _forget_missing(self, sessions: list[Session]) -> list[Delta]:
        missing = sorted(self._memories.keys() - {session.session_id for session in sessions})
        for session_id in missing:
            self._memories.pop(session_id).drop_question()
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
        if memory := self._memories.get(session.session_id):
            delta.changed_fields = memory.observe(session)
            delta.kind = "changed" if delta.changed_fields else "unchanged"
        else:
            self._memories[session.session_id] = Memory.seeded(session, now)
        if session.gone:
            delta.kind = "exited"
        return delta
