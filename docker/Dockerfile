# From the checkout: docker build -f docker/Dockerfile -t nsganet .
# PyTorch's wheels bring the CUDA libraries, and `--gpus all` the driver. Without it, the image trains on CPUs.
FROM python:3.12-slim-bookworm

ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RAY_USAGE_STATS_ENABLED=0 \
    PATH=/opt/nsganet/bin:$PATH

COPY . /opt/source
RUN python -m venv /opt/nsganet \
    && pip install --no-cache-dir /opt/source

RUN useradd --create-home --uid 1000 nsganet \
    && install --directory --owner nsganet /runs /home/nsganet/.ray
USER 1000
WORKDIR /runs

CMD ["nsganet", "--help"]
