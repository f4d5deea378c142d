"""The side files that say which working directory a project's folder stands for."""

import posixpath

from msgspec import Struct

from clawgs_store.agents.gemini import hashed_folder
from clawgs_store.agents.reader import Reader, State


class Projects(Struct):
    projects: dict[str, str] = {}


class ProjectRootReader(Reader[str, State]):
    record_type = str
    state_type = State

    def read(self, record: str) -> None:
        if cwd := record.strip():
            self.folders[posixpath.dirname(self.source.name) or "."] = cwd


class ProjectsReader(Reader[Projects, State]):
    record_type = Projects
    state_type = State

    def read(self, record: Projects) -> None:
        for cwd, name in record.projects.items():
            self.folders[f"tmp/{name}"] = self.folders[hashed_folder(cwd)] = cwd
