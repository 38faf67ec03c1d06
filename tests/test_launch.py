"""The ways that the product reaches a machine: cluster files, containers, a wheel and a git URL."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from processes import IS_OFFLINE

CHECKOUT = Path(__file__).parents[1]
IS_REAL_ROOT = os.geteuid() == 0 and Path("/etc").stat().st_uid == 0


@pytest.mark.skipif(
    not (IS_OFFLINE and IS_REAL_ROOT and Path("/usr/sbin/sshd").exists() and shutil.which("rsync")),
    reason="needs root, sshd and rsync, under tests/offline",
)
def test_ray_up_submit_and_job_submit_train_on_both_nodes_and_resume():
    private = "unshare --net --pid --fork --mount-proc --kill-child".split()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    scenario = Path(__file__).with_name("launch_scenario.py")
    assert subprocess.run([*private, sys.executable, scenario], env=environment, timeout=900).returncode == 0


@pytest.mark.parametrize("name", ["aws.yaml", "on-premises.yaml"])
def test_cluster_files_fit_rays_schema_and_expose_nothing(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((CHECKOUT / "cluster" / name).read_text()))
    validate_config(config)
    assert config["auth"]["ssh_user"]
    assert config["provider"].get("region") or config["provider"]["type"] == "local"
    assert config.get("auth_mode", "token") == "token"
    commands = " ".join(" ".join(value) for key, value in config.items() if key.endswith("_commands"))
    assert re.findall(r"dashboard-host=(\S+)", commands) == ["127.0.0.1"]
    assert not re.search(r"0\.0\.0\.0|RAY_AUTH_MODE|\.dev0", commands)


def test_compose_publishes_no_port_and_keeps_runs_on_a_volume():
    services = yaml.safe_load((CHECKOUT / "docker/compose.yaml").read_text())["services"]
    assert not any("ports" in service or "RAY_AUTH_MODE" in str(service) for service in services.values())
    assert "runs:/runs" in services["head"]["volumes"]
    assert re.findall(r"^USER (\S+)", (CHECKOUT / "docker/Dockerfile").read_text(), re.MULTILINE) == ["1000"]


def test_the_readmes_quick_start_runs_from_a_wheel_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        CHECKOUT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "scratch", "build")
    )
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, source], check=True)
    [wheel] = tmp_path.glob("*.whl")
    shipped = {name.removeprefix("nsganet/") for name in zipfile.ZipFile(wheel).namelist()}
    for pattern in ("**/*.py", "**/*.jinja"):
        for package in ("cluster", "driver", "genome", "workers"):
            assert {str(path.relative_to(source)) for path in (source / package).glob(pattern)} <= shipped
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", wheel], check=True)

    (home := tmp_path / "home").mkdir()
    (home / "workers.py").write_text("raise SystemExit('a file of the user, not ours')")
    quick_start = (CHECKOUT / "README.md").read_text().split("## Quick start")[1].split("\n## ")[0]
    commands = [shlex.split(line, comments=True) for line in quick_start.splitlines() if line.startswith("nsganet ")]
    assert {"search", "train", "export"} <= {command[1] for command in commands}
    for _, *arguments in commands:
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        subprocess.run([tmp_path / "site/bin/nsganet", *arguments], cwd=home, env=environment, check=True, timeout=300)
    assert list(home.rglob("*.onnx"))
    assert list((tmp_path / "site").rglob("*.nbi"))  # its own kernels were compiled, so it was the wheel that ran
