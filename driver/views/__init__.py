"""A run as people see it: progress, tables and the report."""
