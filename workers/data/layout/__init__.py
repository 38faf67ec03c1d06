"""What a folder is: which files are the images of which split, and what their classes are."""
