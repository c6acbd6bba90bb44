"""Infers what was installed, for an install record that has no `source`."""

import glob
import os
from contextlib import suppress

from relay_build.bundle_format.manifest import extract_recorded_digests
from relay_build.core import relay
from relay_build.core.diagnostics import BuildError
from relay_build.core.source import SessionFile
from relay_build.pipeline.install_layout import InstallLayout
from relay_build.pipeline.loader import LoadedProject, load_validated_project
from relay_build.pipeline.permission_changes import (
    list_installed_permissions,
    read_installed_permissions,
)
from relay_build.pipeline.project import Project


def infer_installed_session(
    project: Project, layout: InstallLayout
) -> tuple[SessionFile | None, bool]:
    """The session, or None for the pool, and whether any of them has the installed agent ids.

    Of several, it is the one whose permissions are closest to those in the installed files.
    """
    recorded = extract_recorded_digests(layout.reader.read_file(layout.manifest_path) or b"")
    paths = {agent_id: path for path, _ in recorded if (agent_id := layout.get_agent_id(path))}

    def count_differences(loaded: LoadedProject) -> int:
        client, read_file = layout.target, layout.reader.read_file
        return sum(
            len(
                list_installed_permissions(loaded.team.agents[agent_id], client)
                ^ read_installed_permissions(client, agent_id, read_file(path), loaded.settings)
            )
            for agent_id, path in paths.items()
        )

    candidates = []
    for name in [None, *sorted(glob.glob(relay.SESSION_FILE.format("*"), root_dir=project.root))]:
        with suppress(BuildError):
            session = project.read_session(name and os.path.join(project.root, name))
            loaded = load_validated_project(project, session)
            candidates += [loaded] if loaded.team.agents.keys() == paths.keys() else []
    return (min(candidates, key=count_differences).session, True) if candidates else (None, False)
