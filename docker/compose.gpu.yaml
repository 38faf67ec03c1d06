# Gives the worker every NVIDIA GPU. Needs the NVIDIA Container Toolkit.
services:
  worker:
    cpus: ${WORKER_CPUS:-0}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
