# An on-demand head that keeps the run, and spot GPU workers that come and go with the demand.
# Fill in AMI_ID, then, from the checkout:
#   ray up cluster/aws.yaml
#   ray submit cluster/aws.yaml cluster/submit.py --tmux -- --data cifar10 --out runs/cifar10 --workers 8
# `ray down` deletes the head's disk: fetch the run first.
cluster_name: nsganet
max_workers: 8
upscaling_speed: 8.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # nothing trains here
    node_config:
      InstanceType: m6i.xlarge
      # Ray's default image is too old for PyTorch. This prints the id of a current one, with the NVIDIA driver:
      #   aws ssm get-parameter --region us-west-2 --query Parameter.Value --name \
      #     /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      ImageId: &image AMI_ID
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3}}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g6.xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

# Not the whole checkout: Ray reads every file of a mount, and would copy your runs and data to every node.
file_mounts:
  ~/nsganet-source/pyproject.toml: pyproject.toml
  ~/nsganet-source/README.md: README.md
  ~/nsganet-source/cluster: cluster
  ~/nsganet-source/driver: driver
  ~/nsganet-source/genome: genome
  ~/nsganet-source/workers: workers
rsync_exclude: ["**/__pycache__"]

# These replace Ray's defaults, which install a nightly Ray and open the dashboard to every address.
setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update -qq
  - sudo apt-get -o DPkg::Lock::Timeout=600 install -y -qq python3-venv tmux
  - sh ~/nsganet-source/cluster/setup-node.sh /usr/bin/python3
head_setup_commands:
  - pip install --quiet boto3
  - pip install --quiet --no-deps --force-reinstall ~/nsganet-source
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
