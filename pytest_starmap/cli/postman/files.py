"""Spreads tasks over files: one for each folder at the top level, unless values or cookies cross between them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ...masking.names import is_secret_name
from ..names import UniqueNames, snake_case
from ..records import NewFile, NewTask
from .collection import Collection
from .tasks import ImportedTask


def into_files(tasks: Sequence[ImportedTask], links: set[tuple[int, int]], collection: Collection) -> list[NewFile]:
    """Return the files, named so that pytest runs them in the collection's order."""
    sessions = _session_links(tasks)
    runs = _runs(tasks, links | {(earlier, later) for later, earlier in sessions.items()})
    files = []
    for number, run in enumerate(runs, 1):
        folders = list(dict.fromkeys(tasks[index].saved.settings.folders[:1] for index in run))
        title = folders[0][0] if len(folders) == 1 and folders[0] else collection.name
        order = f"{number:0{max(2, len(str(len(runs))))}}_" if len(runs) > 1 else ""
        about = [collection.name, collection.description] if number == 1 else []
        for folder in itertools.chain.from_iterable(folders):
            if description := collection.folder_descriptions.get(folder):
                about += [f"{folder}: {description}"]
        file = NewFile(
            f"{order}{snake_case(title) or 'collection'}.star.md", description="\n\n".join(filter(None, about))
        )
        names = UniqueNames("request")
        for index in run:
            saved, task = tasks[index].saved, tasks[index].task
            task.name = names.new(saved.name)
            place = " / ".join((*saved.settings.folders, saved.name))
            task.description = "\n\n".join(filter(None, (place, saved.description)))
            if index in sessions:
                task.needs = [tasks[sessions[index]].task.name]
            file.tasks.append(task)
        files.append(file)
    return files


def _session_links(tasks: Sequence[ImportedTask]) -> dict[int, int]:
    """Return, for each task that may depend on a session's cookies, the nearest task that may have set them.

    Newman has one cookie jar, while a task starts only with the cookies of those that it needs.
    """
    links: dict[int, int] = {}
    latest = None
    for index, imported in enumerate(tasks):
        if latest is not None and not _has_credentials(imported.task):
            links[index] = latest
        if imported.may_set_cookies and imported.task.skip is None:
            latest = index
    return links


def _has_credentials(task: NewTask) -> bool:
    request = task.steps[0].request or {}
    names = [str(name).lower() for name in request.get("headers", ())]
    return "auth" in request or any(is_secret_name(name) and "srf" not in name for name in names)


def _runs(tasks: Sequence[ImportedTask], links: set[tuple[int, int]]) -> list[list[int]]:
    """Return the positions of each file's tasks. A file ends between two folders where no link crosses."""
    reach = list(range(len(tasks)))
    for earlier, later in links:
        reach[earlier] = max(reach[earlier], later)
    runs: list[list[int]] = []
    furthest, folder = -1, None
    for index, imported in enumerate(tasks):
        own = imported.saved.group if imported.saved.settings.folders else None
        if not runs or (index > furthest and own != folder):
            runs.append([])
        runs[-1].append(index)
        furthest, folder = max(furthest, reach[index]), own
    return runs
