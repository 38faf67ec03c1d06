"""A real `ray up`, `ray submit` and `ray job submit` with the shipped files, on two nodes behind two sshds.

test_launch.py runs this as root in private network, PID and mount namespaces, and everything ends with them.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from processes import wait_until
from sklearn.datasets import load_digits

from nsganet.driver import read_history

CHECKOUT = Path(__file__).parents[1]
ROOT = Path("/mnt")
HEAD, WORKER = "127.0.0.2", "127.0.0.3"
BIN = Path(sys.executable).parent
SEARCH = "--data digits.npz --space cell --channels 4 --layers 3 --blocks 2 --epochs 1"
SEARCH += " --population 6 --offspring 2 --strategy plain"


def run(command, **options):
    print("$", command, flush=True)
    return subprocess.run(
        command, shell=True, check=True, cwd=CHECKOUT, stdin=subprocess.DEVNULL, timeout=300, **options
    )


def start_node(name, address, hidden=()):
    """With PIDs of its own, since the cluster file's `ray stop` ends every Ray process that it can see."""
    (home := ROOT / name).mkdir()
    (home / ".bashrc").write_text(f"export PATH={BIN}:$PATH")
    options = {
        "ListenAddress": address,
        "HostKey": ROOT / "key",
        "AuthorizedKeysFile": ROOT / "key.pub",
        "PidFile": "none",
        "UsePAM": "no",
        "StrictModes": "no",
        "SetEnv": f"RAY_TMPDIR={home}",
    }
    (ROOT / f"{name}.conf").write_text("".join(f"{key} {value}\n" for key, value in options.items()))
    (ROOT / f"{name}.passwd").write_text(Path("/etc/passwd").read_text().replace(":/root:", f":{home}:"))
    hide = f"mount --bind {ROOT}/{name}.passwd /etc/passwd; "  # ssh finds ~ there
    hide += "".join(f"mount -t tmpfs tmpfs {path}; " for path in hidden)
    script = f"{hide}/usr/sbin/sshd -D -f {ROOT}/{name}.conf; true"
    subprocess.Popen(["unshare", "--pid", "--fork", "--mount-proc", "bash", "-c", script])


def cluster_file():
    """The shipped one, with the blanks filled in, logical GPUs, and this machine's packages in place of downloads."""
    config = yaml.safe_load((CHECKOUT / "cluster/on-premises.yaml").read_text())
    config["provider"] |= {"head_ip": HEAD, "worker_ips": [WORKER]}
    config["auth"] = {"ssh_user": "root", "ssh_private_key": str(ROOT / "key")}
    config["setup_commands"], config["head_setup_commands"] = ["test -f ~/nsganet-source/cluster/setup-node.sh"], []
    both = " --num-gpus=1 --object-store-memory=100000000 --node-ip-address="
    config["head_start_ray_commands"][-1] += both + HEAD
    config["worker_start_ray_commands"][-1] += (
        f"{both}{WORKER} --min-worker-port=20000 --max-worker-port=20999 --dashboard-agent-listen-port=0"
    )
    (ROOT / "cluster.yaml").write_text(yaml.safe_dump(config))
    return ROOT / "cluster.yaml"


def hosts(folder, evaluations):
    history = read_history(ROOT / "head" / folder)
    assert (history.finished, len(history.results)) == (True, evaluations)
    assert not any(result.failure for result in history.results)
    return {result.worker.split("#")[0] for result in history.results}


def main():
    run(f"ip link set lo up && mount -t tmpfs tmpfs {ROOT} && mount -t tmpfs tmpfs /run && mkdir /run/sshd {ROOT}/me")
    run(f"ssh-keygen -q -t ed25519 -N '' -f {ROOT}/key")
    os.environ.update(HOME=f"{ROOT}/me", RAY_TMPDIR=f"{ROOT}/me", PATH=f"{BIN}:{os.environ['PATH']}")
    start_node("head", HEAD)
    packages = [CHECKOUT / name for name in ("cluster", "driver", "genome", "workers")]
    start_node("worker", WORKER, hidden=[ROOT / "head", *packages])
    digits = load_digits()
    np.savez(ROOT / "head/digits.npz", x=digits.images, y=digits.target)
    config = cluster_file()
    run(f"ray up --yes --no-config-cache --disable-usage-stats {config}")
    wait_until(lambda: "/2.0 GPU" in run(f"ray exec {config} 'ray status'", capture_output=True, text=True).stdout)

    for evaluations in (24, 26):
        run(f"ray submit {config} cluster/submit.py -- {SEARCH} --out runs/submitted --evaluations {evaluations}")
        assert hosts("runs/submitted", evaluations) == {HEAD, WORKER}

    job = f"ray job submit --address http://127.0.0.1:8265 --working-dir {shlex.quote(str(CHECKOUT / 'cluster'))} --"
    search = SEARCH.replace("digits.npz", f"{ROOT}/head/digits.npz")
    run(f"{job} python submit.py {search} --out runs/job --evaluations 24")
    run(f"{job} nsganet resume runs/job --evaluations 26")
    assert hosts("runs/job", 26) == {HEAD, WORKER}
    errors = [[trial.result.error for trial in read_history(run).trials[:26]] for run in (ROOT / "head/runs").iterdir()]
    assert errors[0] == errors[1]


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        run(f"tail -n 40 {ROOT}/head/ray/session_latest/logs/monitor.* {ROOT}/worker/ray/*/logs/raylet.err || true")
        raise
