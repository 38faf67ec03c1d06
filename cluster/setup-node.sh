#!/bin/sh
# Gives a node the third-party packages, in ~/nsganet-env. The driver ships nsganet itself. Usage: setup-node.sh PYTHON
set -eu
environment="$HOME/nsganet-env"
[ -x "$environment/bin/pip" ] || "$1" -m venv "$environment"
"$environment/bin/python" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
    <"$(dirname "$0")/../pyproject.toml" >"$environment/requirements.txt"
"$environment/bin/pip" install --quiet --requirement "$environment/requirements.txt"
# Ray's launcher reads .bashrc before each command.
activate=". $environment/bin/activate"
grep -qsxF "$activate" ~/.bashrc || printf '\n%s\n' "$activate" >>~/.bashrc
