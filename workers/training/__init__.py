"""The one training loop, on CPU and GPU, and the checks that a worker makes before it trains."""
