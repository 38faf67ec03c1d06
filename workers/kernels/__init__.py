"""Fast training. `compiled.CompiledNetwork` is the way in; everything else stays ordinary PyTorch.

A network's plan is recorded as a `program` of steps (`recording`, `gradients`), and its values get `buffers`.
Only the last stage, `cpu`, knows a device or a layout.
"""
