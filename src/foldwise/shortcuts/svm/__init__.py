"""The shortcut for support vector machines."""
