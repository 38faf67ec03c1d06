"""A network's plan as ordinary PyTorch modules."""
