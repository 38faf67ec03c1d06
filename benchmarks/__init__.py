"""One script for each figure in docs/performance.md. Run them from the checkout: python -m benchmarks.NAME"""
