"""What VS Code and its forks have in common: where they keep a user's data, and how they name a folder."""

import os
from collections.abc import Mapping
from typing import Any

VS_CODE = ("Code", "Code - Insiders", "VSCodium")
# The editors that run its extensions.
WITH_FORKS = (*VS_CODE, "Cursor", "Windsurf")


def user_folders(env: Mapping[str, str], editors: tuple[str, ...]) -> list[str]:
    """Return the `User` folder of each of these editors that has been run."""
    home = env.get("HOME")
    places = [
        env.get("XDG_CONFIG_HOME"),
        home and f"{home}/.config",
        home and f"{home}/Library/Application Support",
        env.get("APPDATA") or (home and f"{home}/AppData/Roaming"),
    ]
    existing = [place for place in dict.fromkeys(places) if place and os.path.isdir(place)]
    return list(filter(os.path.isdir, (f"{place}/{editor}/User" for place in existing for editor in editors)))


def extension_folders(env: Mapping[str, str], extension: str) -> list[str]:
    """Return the folders in which an extension has kept data, in any editor or on the server of a remote window."""
    servers = [f"{env['HOME']}/.vscode-server/data/User"] if env.get("HOME") else []
    folders = (f"{user}/globalStorage/{extension}" for user in [*user_folders(env, WITH_FORKS), *servers])
    return list(filter(os.path.isdir, folders))


def path_of(uri: Any) -> str | None:
    """Return the path in a URI, which is text or an object. A remote window's path is the other machine's."""
    from urllib.parse import unquote

    match uri:
        case {"path": str(path)}:
            pass
        case str() if "://" in uri:
            path = "/" + unquote(uri.partition("://")[2].partition("/")[2])
        case _:
            return None
    return path[1:] if path[2:3] == ":" else path  # As in `/c:/Users`.


def workspace_folder(workspace: Any) -> str | None:
    """Return the working directory that a `workspace.json` names. For a `.code-workspace` file, that is its folder."""
    match workspace:
        case {"folder": uri}:
            return path_of(uri)
        case {"workspace": uri}:
            return os.path.dirname(path_of(uri) or "") or None
    return None


def read_workspace_folder(storage: str) -> str | None:
    """Return the working directory of a folder in `workspaceStorage`, if it names one."""
    from clawgs_store.utils import jsonl

    return workspace_folder(jsonl.load_file(os.path.join(storage, "workspace.json")))
