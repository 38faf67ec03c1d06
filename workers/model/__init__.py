"""A trained model: its folder's card, loading, prediction and export."""
