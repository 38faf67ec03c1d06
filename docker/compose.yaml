# A head and any number of workers on one machine. No port is published.
#   DATA=/path/to/images docker compose -f docker/compose.yaml up --build --detach --scale worker=2
#   docker compose -f docker/compose.yaml exec head nsganet search --data /data --out photos --resume
# For GPUs, add `-f docker/compose.gpu.yaml` to the first command and keep one worker: it uses every card.
name: nsganet

x-node: &node
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  restart: unless-stopped
  shm_size: 8gb

services:
  head:
    <<: *node
    command:
      - sh
      - -c
      - ray get-auth-token --generate >/dev/null && exec ray start --head --block --num-cpus=0 --port=6379 --dashboard-host=127.0.0.1
    environment:
      RAY_ADDRESS: auto
    healthcheck:
      test: [CMD, ray, status]
      interval: 10s
    volumes:
      - runs:/runs
      - token:/home/nsganet/.ray
      - ${DATA:-.}:/data:ro

  worker:
    <<: *node
    command: [ray, start, --block, "--address=head:6379"]
    # Each container would otherwise offer all of the machine's cores.
    cpus: ${WORKER_CPUS:-2}
    depends_on:
      head: {condition: service_healthy}
    volumes:
      - token:/home/nsganet/.ray:ro

volumes:
  runs:
  token:
