"""One package for each client, whose `adapter` and `launch` modules implement `protocol`."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, cast

from relay_build.core.targets import CLIENT_NAMES, validate_target_names

if TYPE_CHECKING:
    from relay_build.clients.claude import adapter as claude
    from relay_build.clients.claude import launch as claude_launch
    from relay_build.clients.codex import adapter as codex
    from relay_build.clients.codex import launch as codex_launch
    from relay_build.clients.copilot import adapter as copilot
    from relay_build.clients.copilot import launch as copilot_launch
    from relay_build.clients.gemini import adapter as gemini
    from relay_build.clients.gemini import launch as gemini_launch
    from relay_build.clients.opencode import adapter as opencode
    from relay_build.clients.opencode import launch as opencode_launch
    from relay_build.clients.protocol import ClientAdapter, ClientLauncher
    from relay_build.core.fields import FieldSpec

    # mypy checks each module against its protocol here. At run time they load on demand.
    _ADAPTERS: tuple[ClientAdapter, ...] = (claude, codex, copilot, gemini, opencode)
    _LAUNCHERS: tuple[ClientLauncher, ...] = (
        claude_launch,
        codex_launch,
        copilot_launch,
        gemini_launch,
        opencode_launch,
    )


def get_adapter(client: str) -> ClientAdapter:
    validate_target_names(client, CLIENT_NAMES)
    return cast("ClientAdapter", import_module(f"{__name__}.{client}.adapter"))


def get_launcher(client: str) -> ClientLauncher:
    validate_target_names(client, CLIENT_NAMES)
    return cast("ClientLauncher", import_module(f"{__name__}.{client}.launch"))


def get_definitions(client: str) -> ModuleType:
    """The client's tool tables and settings, without the imports of its adapter."""
    return import_module(f"{__name__}.{client}.definitions")


def get_setting_fields(client: str) -> Mapping[str, FieldSpec]:
    """The keys that a pool may set under `clients.<client>`."""
    return cast("Mapping[str, FieldSpec]", get_definitions(client).SETTING_FIELDS)
