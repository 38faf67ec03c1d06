"""From a user's images to the arrays that workers train on. Nothing here needs torch."""
