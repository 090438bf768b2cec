"""The shortcut for nearest neighbours."""
