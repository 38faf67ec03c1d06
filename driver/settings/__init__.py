"""What a user can choose, and how flags, files and presets combine."""
