"""Paths of relay-build's files in a project, relative to the project root."""

SETTINGS_FILE = ".relay/build.toml"
STATE_DIRECTORY = ".relay/.relay-build"
BACKUP_DIRECTORY = ".relay/backup"
INSTALL_RECORD = ".relay/installed-{}.json"
