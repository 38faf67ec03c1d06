# Machines that you reach by SSH. Fill in the addresses and the login, then, from the checkout:
#   ray up cluster/on-premises.yaml
#   ray submit cluster/on-premises.yaml cluster/submit.py --tmux -- --data cifar10 --out runs/cifar10
# Each machine needs rsync, an NVIDIA driver if it has GPUs, and the same python3 (3.11 or 3.12) with venv.
cluster_name: nsganet

provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS]

auth:
  ssh_user: USER
  ssh_private_key: ~/.ssh/id_ed25519

# Not the whole checkout: Ray reads every file of a mount, and would copy your runs and data to every node.
file_mounts:
  ~/nsganet-source/pyproject.toml: pyproject.toml
  ~/nsganet-source/README.md: README.md
  ~/nsganet-source/cluster: cluster
  ~/nsganet-source/driver: driver
  ~/nsganet-source/genome: genome
  ~/nsganet-source/workers: workers
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - sh ~/nsganet-source/cluster/setup-node.sh python3
head_setup_commands:
  - pip install --quiet --no-deps --force-reinstall ~/nsganet-source
worker_setup_commands: []

# Token authentication is Ray's default, and `ray up` copies the token to every node.
# The dashboard listens on the head's loopback only: `ray dashboard` tunnels to it.
head_start_ray_commands:
  - ray stop
  # Under the newer autoscaler, no on-premises worker ever starts.
  - >-
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
