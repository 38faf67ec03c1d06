"""Long-lived actors that take tasks and give back results, whatever happens to them."""
